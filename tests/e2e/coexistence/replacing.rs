//! Children with `"update": "recreate"`: what a replacement competes for, and what others fill in.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

fn recreate() -> Value {
    json!({"update": "recreate"})
}

fn labelled(child: &Value, version: &str) -> Value {
    with(child.clone(), json!({"metadata": {"labels": {"version": version}}}))
}

/// A changed plan replaces the child, and one with `flaw` as well is refused with `reason` and deletes nothing.
fn assert_replaced(lab: &Lab, subject: &Value, child: &Value, flaw: Value, reason: &str) {
    let first = uid(&lab.get(child));
    lab.direct(subject, json!([["ensure", with(labelled(child, "flawed"), flaw), recreate()]]));
    lab.await_reason(subject, reason);
    assert_eq!(uid(&lab.get(child)), first);
    assert_ne!(uid(&replan(lab, subject, &labelled(child, "2"), recreate())), first);
}

#[test]
fn a_service_is_replaced_although_it_holds_the_port_or_the_address_that_it_needs() {
    let lab = Lab::new("scarce-ports");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Service")]}));
    // The server hands out the lowest ports and addresses last.
    let port = |name: &str, port: u16, node_port: u16| json!({"name": name, "port": port, "nodePort": node_port});
    lab.create(service("other", json!({"type": "NodePort", "ports": [port("a", 80, 30003)]})));
    let nameless = json!({"sessionAffinity": "Unheard"});
    let checked = json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "healthCheckNodePort": 30002});
    let cases = [
        (json!({"type": "NodePort", "ports": [port("a", 80, 30001)]}), nameless.clone()),
        (with(checked, json!({"ports": [{"port": 80}]})), nameless.clone()),
        (json!({"clusterIP": "10.96.0.77", "ports": [{"port": 80}]}), nameless),
        (json!({"type": "NodePort", "ports": [port("a", 80, 30004)]}), json!({"ports": [port("a", 80, 30003)]})),
        (
            json!({"type": "NodePort", "ports": [port("a", 80, 30005)]}),
            json!({"ports": [port("a", 80, 30005), port("b", 81, 30005)]}),
        ),
    ];
    for (index, (spec, flaw)) in cases.into_iter().enumerate() {
        let child = service(&format!("s{index}"), spec);
        assert_replaced(&lab, &making(&lab, &puppet, &child, recreate()), &child, json!({"spec": flaw}), "Rejected");
    }
}

#[test]
fn a_child_that_fills_a_quota_is_replaced_by_one_that_fits_and_by_no_other() {
    let lab = Lab::new("scarce-quota");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Job"), kind("Pod")]}));
    lab.await_present(&named("ServiceAccount", "default"));
    let hard = json!({"count/jobs.batch": "1", "requests.cpu": "1"});
    let quota = lab.create(with(named("ResourceQuota", "q"), json!({"spec": {"hard": hard}})));
    lab.await_that(&quota, |live| live["status"]["used"]["count/jobs.batch"] == "0");

    let migration = with(job("migration", "image"), json!({"spec": {"suspend": true}}));
    let subject = making(&lab, &puppet, &migration, recreate());
    assert_replaced(&lab, &subject, &migration, json!({"spec": {"backoffLimit": -1}}), "Rejected");

    let asking = |cpu: &str| json!({"spec": {"containers": [{"name": "a", "image": "i", "resources": {"requests": {"cpu": cpu}}}]}});
    let subject = making(&lab, &puppet, &with(named("Pod", "pod"), asking("400m")), recreate());
    assert_replaced(&lab, &subject, &with(named("Pod", "pod"), asking("700m")), asking("1100m"), "Forbidden");
}

#[test]
fn a_webhook_that_wants_something_unique_lets_a_replacement_through_and_one_that_forbids_it_does_not() {
    let lab = Lab::new("scarce-webhook");
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let children = ["unique", "banned"].map(|name| config_map(name, name));
    let subjects = children.each_ref().map(|child| making(&lab, &puppet, child, recreate()));
    let (cluster, path) = (lab.cluster.clone(), format!("/api/v1/namespaces/{}/configmaps/unique", lab.name));
    let _webhook = lab.deny_config_maps(move |planned| match text(&planned["data"]["key"]) {
        "unique" => cluster.request("GET", &path, &Value::Null).is_ok().then_some((400, "that host is already in use")),
        _ => Some((400, "that is against policy")),
    });

    assert_replaced(&lab, &subjects[0], &children[0], json!({"data": {"key": "banned"}}), "Rejected");
    let first = uid(&lab.get(&children[1]));
    lab.direct(&subjects[1], json!([["ensure", labelled(&children[1], "2"), recreate()]]));
    assert_contains(&lab.await_reason(&subjects[1], "Rejected"), "against policy");
    assert_eq!(uid(&lab.get(&children[1])), first);
}

#[test]
fn only_a_change_of_the_plan_replaces_a_secret_whatever_others_write_into_it() {
    let lab = Lab::new("filled-in");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("Secret")]}));
    lab.create(named("ServiceAccount", "robot"));
    let account = json!({"annotations": {"kubernetes.io/service-account.name": "robot"}});
    let token =
        with(named("Secret", "token"), json!({"type": "kubernetes.io/service-account-token", "metadata": account}));
    let sealed = |value: &str| with(secret("sealed", value), json!({"immutable": true}));
    let children = [token, secret("extended", "1"), secret("edited", "1"), sealed("1")];
    let subjects = children.each_ref().map(|child| making(&lab, &puppet, child, recreate()));
    let uids = || children.each_ref().map(|child| uid(&lab.get(child)));
    let (first, encoded) = (uids(), STANDARD.encode("1"));

    lab.await_that(&children[0], |live| live["data"]["token"].is_string());
    lab.patch(&children[1], json!({"stringData": {"theirs": "2"}}));
    lab.patch(&children[2], json!({"stringData": {"key": "2"}}));
    lab.await_that(&children[2], |live| live["data"]["key"] == encoded);
    host.stop();
    lab.patch(&children[2], json!({"data": {"key": null}}));
    let _host = lab.run(&[&puppet.file], &[]);
    lab.await_that(&children[2], |live| live["data"]["key"] == encoded);
    assert!(!lab.requests().contains(&"delete secrets".to_owned()));
    assert_eq!(uids(), first);

    let changed = [labelled(&children[0], "2"), secret("extended", "3"), secret("edited", "3"), sealed("3")];
    for ((subject, child), first) in subjects.iter().zip(&changed).zip(first) {
        assert_ne!(uid(&replan(&lab, subject, child, recreate())), first);
    }
}

#[test]
fn a_fixed_field_that_admission_rewrote_at_creation_is_no_change_after_a_restart() {
    let lab = Lab::new("rewritten");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("Job"), kind("Secret")]}));
    let _webhook = lab.mutate_on_create(&["jobs", "secrets"], |object| match text(&object["kind"]) {
        "Job" => json!([{"op": "replace", "path": format!("{CONTAINER}/image"), "value": "mirror.test/image"}]),
        _ => json!([{"op": "replace", "path": "/data/key", "value": STANDARD.encode("from a vault")}]),
    });
    let migration = with(job("migration", "image"), json!({"spec": {"suspend": true}}));
    let subjects = [migration, secret("injected", "1")].map(|child| making(&lab, &puppet, &child, recreate()));
    host.stop();
    let host = lab.run(&[&puppet.file], &[]);
    eventually("both are called", || host.calls("migration") > 0 && host.calls("injected") > 0);
    assert!(!lab.requests().iter().any(|request| request.starts_with("delete")));
    assert_eq!(subjects.each_ref().map(|subject| version(&lab.get(subject))), subjects.each_ref().map(version));
}
