//! What must hold at the end, and what must never have happened on the way.

use std::collections::HashMap;

use super::{rig::MIRRORS, *};

pub fn snapshot(lab: &Lab) -> Snapshot {
    let own = [
        "Greeting",
        "Website",
        "WebApp",
        "Tenant",
        "ScrapeConfig",
        "Monitor",
        "ConfigMap",
        "Secret",
        "Deployment",
        "Service",
        "Ingress",
        "Job",
    ];
    let tenants = ["WebApp", "ResourceQuota", "Deployment", "Service"].map(|name| in_namespace(kind(name), "team"));
    let copies = MIRRORS.map(|namespace| in_namespace(kind("Secret"), namespace));
    let mut snapshot = lab.snapshot(&[&own.map(kind)[..], &tenants, &copies].concat());
    snapshot.retain(|key, _| !key.contains("/copy-"));
    for object in snapshot.values_mut() {
        if !text(&object["apiVersion"]).starts_with("examples.") {
            object["status"].take();
        }
        // Journals and the host's own finalizer record the way there, and passwords are random.
        let is_history = |name: &str| name.contains(".plugins.peapod.dev/") || name == "finalizers";
        forget(object, &|name| is_history(name) || ["password", "htpasswd"].contains(&name));
        object["status"]["conditions"]
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.sort_by_key(|one| one["type"].to_string()));
    }
    snapshot
}

/// The hosts fall quiet with the clusters equal and the chosen versions running.
pub fn converged(rig: &Rig) {
    let is_serving = |plugin: &Value| {
        text(&plugin["spec"]["image"]).ends_with(text(&plugin["status"]["digest"]))
            && condition(plugin, "Ready")["reason"] == "Serving"
    };
    await_equal(|| {
        await_quiet(rig);
        rig.labs().map(snapshot)
    });
    eventually("the chosen versions run", || rig.site.lab.list(&kind("Plugin")).iter().all(is_serving));
    await_quiet(rig);
}

/// Until a leader has renewed its lease twice with no other write between.
pub fn await_quiet(rig: &Rig) {
    let count = |is_lease: bool| -> usize {
        rig.proxies
            .iter()
            .map(|proxy| proxy.count(|call| call.is_write() && (call.resource == "leases") == is_lease))
            .sum()
    };
    eventually("the hosts fall quiet", || {
        let (writes, renewals) = (count(false), count(true));
        eventually("a host leads", || count(true) >= renewals + 2 || count(false) > writes);
        count(false) == writes
    });
}

/// Judges every write of the hosts that the server accepted.
pub fn harm(writes: &[Answered], users: &Users, strangers: &[Value]) -> Vec<String> {
    let writes = Vec::from_iter(writes.iter().filter(|write| write.code < 300));
    let births: HashMap<String, &Answered> =
        writes.iter().filter(|write| write.code == 201).map(|write| (uid(&write.reply), *write)).collect();
    let judge = |Answered { call, reply, answered, .. }: &Answered| {
        let deleted = [&reply["details"]["uid"], &reply["metadata"]["uid"]].into_iter().find_map(Value::as_str);
        let (object, id) = (format!("{} {}/{}", call.resource, call.namespace, call.name), deleted?);
        let birth = births.get(id);
        let harm = match call.verb {
            _ if strangers.iter().any(|stranger| uid(stranger) == id) => "it is a stranger's",
            "delete" if users.wanted(&object, birth?.sent, *answered) => "it was wanted for all its life",
            "patch" if call.name.ends_with("-password") && reply["data"] != birth?.reply["data"] => "it is create-once",
            _ => return None,
        };
        Some(format!("{} {object}: {harm}", call.verb))
    };
    writes.iter().filter_map(|write| judge(write)).collect()
}
