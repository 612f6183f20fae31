//! Leaders, standbys and shards.

use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use super::*;

/// A server that holds its replies while the gate is locked.
struct Gated {
    server: Server,
    gate: Arc<Mutex<()>>,
    arrived: Arc<Mutex<usize>>,
}

impl Gated {
    fn start() -> Self {
        let (gate, arrived) = (Arc::new(Mutex::new(())), Arc::new(Mutex::new(0)));
        let (waited_for, counted) = (gate.clone(), arrived.clone());
        let server = Server::start(move |_| {
            *counted.lock().unwrap() += 1;
            drop(waited_for.lock());
            reply("200 OK", "")
        });
        Self { server, gate, arrived }
    }
}

fn lease(shard: &str) -> Value {
    in_namespace(named("Lease", &format!("peapod-shard-{shard}")), HOME)
}

#[test]
fn a_standby_takes_over_from_a_killed_or_stopped_leader_and_rewrites_nothing() {
    let site = Site::new("takeover");
    let (lab, leader) = (&site.lab, site.host());
    let puppet = Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap"), kind("Secret")], "finalizer": true}));
    let plugin = site.install(&puppet, json!({}));
    let subject = lab.create(puppet.subject(
        "s",
        json!([["ensure", config_map("a", "1")], ["ensure", secret("b", "2")], ["event", "Made", "both"]]),
    ));
    lab.await_ready(&subject);
    let plugin = lab.await_that(&plugin, |plugin| plugin["status"]["subjects"]["ready"] == 1);

    let mut standby = site.host();
    standby.await_log("standing by");
    standby.page("/readyz");
    assert_contains(&standby.page("/metrics"), r#"leader_election_master_status{name="peapod-shard-takeover"} 0"#);
    let before = writes(lab, Some(&puppet.name)).len();
    assert_eq!(standby.calls("s"), 0);
    drop(leader);
    eventually("the standby has had its turn", || standby.calls("s") > 0);

    assert!(standby.stop().success());
    assert!(lab.get(&lease(&lab.name))["spec"]["holderIdentity"].is_null(), "the lease is handed over");
    let mut last = site.host();
    eventually("the last has had its turn", || last.calls("s") > 0);
    assert!(last.stop().success());
    assert_eq!((writes(lab, Some(&puppet.name)).len(), lab.get(&plugin)), (before, plugin));
}

#[test]
fn a_leader_that_wakes_after_its_lease_has_run_out_sends_nothing() {
    let site = Site::new("frozen");
    let (lab, Gated { server, gate, arrived }) = (&site.lab, Gated::start());
    let (puppet, leader) = (Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap")]})), site.host());
    site.install(&puppet, json!({"http": {"allow": [server.origin], "timeout": "10m"}}));
    leader.await_log("leading");
    let standby = site.host();

    // The leader is frozen in the middle of a call, which would go on to a request and a write.
    let shut = gate.lock().unwrap();
    let steps = json!([
        ["http", "GET", server.origin],
        ["http", "GET", format!("{}/stale", server.origin)],
        ["ensure", config_map("stale", "")]
    ]);
    let subject = lab.create(puppet.subject("s", steps));
    eventually("the call is under way", || *arrived.lock().unwrap() == 1);

    leader.signal(Signal::STOP);
    lab.direct(&subject, json!([]));
    lab.await_ready(&subject);
    drop(shut);
    leader.signal(Signal::CONT);
    leader.await_log("lost the lease");
    site.prove(&puppet, "meanwhile");
    assert_eq!(
        (server.requests(), lab.get(&named("ConfigMap", "stale")), leader.calls("meanwhile")),
        (vec!["GET /".to_owned()], Value::Null, 0)
    );

    drop(standby);
    site.prove(&puppet, "back");
    eventually("the watches of the lost term have closed", || {
        let is_watch = |entry: &&Value| entry["verb"] == "watch" && entry["objectRef"]["apiGroup"] == "frozen-p.test";
        let audit = lab.cluster.audit(HOST_USER);
        let [opened, closed] = ["ResponseStarted", "ResponseComplete"]
            .map(|stage| audit.iter().filter(is_watch).filter(|entry| entry["stage"] == stage).count());
        opened == closed + 1
    });
}

#[test]
fn a_plugin_that_changes_shard_waits_until_the_first_has_let_go_or_died() {
    let site = Site::new("east");
    let (lab, east, west) = (&site.lab, site.host(), site.host_of("west", &[]));
    let Gated { server, gate, arrived } = Gated::start();
    let puppet = Puppet::new(lab, "p", json!({}));
    let plugin = site.install(&puppet, json!({"http": {"allow": [server.origin], "timeout": "10m"}}));
    let move_to = |shard: &str| lab.patch(&plugin, json!({"metadata": {"labels": {"peapod.dev/shard": shard}}}));
    site.prove(&puppet, "first");

    let shut = gate.lock().unwrap();
    let slow = lab.create(puppet.subject("slow", json!([["http", "GET", server.origin]])));
    eventually("the call is under way", || *arrived.lock().unwrap() == 1);
    move_to("west");
    lab.await_reason(&plugin, "WaitingForShard");
    let second = lab.create(puppet.subject("second", json!([])));
    lab.await_reason(&plugin, "WaitingForShard");
    assert_eq!([west.calls("first"), *arrived.lock().unwrap()], [0, 1]);
    drop(shut);
    lab.await_ready(&slow);
    lab.await_ready(&second);
    assert_eq!([east.calls("second"), west.calls("second").min(1)], [0, 1]);

    drop(west);
    move_to("east");
    site.prove(&puppet, "third");

    lab.await_reason(&plugin, "Serving");
    move_to("mistyped");
    assert_contains(&lab.await_reason(&plugin, "WaitingForShard"), "check the label");
    assert_contains(&east.page("/metrics"), r#"peapod_plugin_ready{plugin="east-p",reason="WaitingForShard"} 0"#);
}

#[test]
fn a_leader_that_is_told_to_stop_sees_a_request_with_an_effect_through() {
    let site = Site::new("draining");
    let (lab, mut leader, Gated { server, gate, arrived }) = (&site.lab, site.host(), Gated::start());
    let puppet = Puppet::new(lab, "p", json!({}));
    site.install(&puppet, json!({"http": {"allow": [server.origin]}}));
    let shut = gate.lock().unwrap();
    let subject = lab.create(puppet.subject("s", json!([["http", "POST", server.origin], ["report"]])));
    eventually("the call is under way", || *arrived.lock().unwrap() == 1);
    leader.signal(Signal::TERM);
    leader.await_log("stopping");
    drop(shut);
    assert!(leader.wait().success());
    assert_eq!(lab.get(&subject)["status"]["seen"], "[200]");
}

#[test]
fn a_standby_is_not_ready_while_it_cannot_pull_what_the_leader_runs() {
    let site = Site::new("cold");
    let (puppet, _leader) = (Puppet::new(&site.lab, "p", json!({})), site.host());
    let plugin = site.install(&puppet, json!({}));
    site.prove(&puppet, "s");
    for folder in [site.lab.file("cache/pulled"), site.registry.folder.path().join("data")] {
        fs::remove_dir_all(folder).unwrap();
    }
    let standby = site.host();
    standby.await_log("could not take over");
    assert_eq!(standby.try_page("/readyz"), None);
    site.edit(&plugin, json!({"suspend": true}));
    standby.page("/readyz");
}

#[test]
fn a_renewal_that_lands_during_the_handover_does_not_stop_it() {
    let site = Site::new("handover");
    let proxy = Proxy::start(&site.lab.cluster);
    proxy.intercept(&site.lab.file("host-kubeconfig"));
    let mut leader = site.host_of(&site.lab.name, &["--lease-duration=1h"]);
    leader.await_log("leading");
    proxy.catch("update leases", Fault::Answer(409), || assert!(leader.stop().success()));
    assert!(site.lab.get(&lease(&site.lab.name))["spec"]["holderIdentity"].is_null());
}

#[test]
fn a_leader_that_wins_its_lease_back_needs_neither_the_registry_nor_what_it_pulled() {
    let mut site = Site::new("regained");
    let proxy = Proxy::start(&site.lab.cluster);
    proxy.intercept(&site.lab.file("host-kubeconfig"));
    let (puppet, host) = (Puppet::new(&site.lab, "p", json!({})), site.host());
    site.install(&puppet, json!({}));
    site.prove(&puppet, "before");
    site.registry.stop();
    fs::remove_dir_all(site.lab.file("cache/pulled")).unwrap();

    proxy.disturb(|call| (call.resource == "leases").then_some(Fault::Answer(500)));
    host.await_log("lost the lease");
    proxy.heal();
    site.prove(&puppet, "after");
}
