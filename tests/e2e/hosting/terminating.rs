//! Plugins whose deletion is held up.

use super::*;

#[test]
fn a_plugin_that_is_being_deleted_says_terminating_and_waits_for_no_shard() {
    let site = Site::new("terminating");
    let (lab, puppet, host) = (&site.lab, Puppet::new(&site.lab, "p", json!({})), site.host());
    // The finalizer also keeps the garbage collector from ending a foreground deletion unseen.
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    let held = with(site.grant(&site.publish(&puppet), &["--namespaces", &lab.name]), held);
    for policy in ["Foreground", "Background"] {
        let plugin = lab.create(held.clone());
        lab.await_reason(&plugin, "Serving");
        lab.delete_with(&plugin, policy);
        let live = lab.await_that(&plugin, |live| condition(live, "Ready")["reason"] != "Serving");
        let ready = condition(&live, "Ready");
        assert_eq!([&ready["status"], &ready["reason"]], ["False", "Terminating"], "{policy}");

        let late = policy.to_lowercase();
        let subject = lab.create(puppet.subject(&late, json!([])));
        lab.patch(&plugin, json!({"metadata": {"finalizers": null}}));
        lab.await_gone(&plugin);
        lab.await_gone(&claim(&puppet));
        assert_eq!((host.calls(&late), lab.get(&subject)), (0, subject));
    }

    let about = format!("/api/v1/events?fieldSelector=involvedObject.name={},reason=WaitingForShard", puppet.name);
    assert_eq!(lab.cluster.request("GET", &about, &Value::Null).unwrap()["items"], json!([]));
    let warnings = host.messages("WARN");
    assert!(!warnings.iter().any(|warning| warning.contains("no host of the shard")), "{warnings:?}");
}

#[test]
fn a_plugin_whose_deletion_began_while_no_one_led_says_terminating_and_loses_its_claim() {
    let site = Site::new("terminating-unled");
    let (lab, puppet, mut host) = (&site.lab, Puppet::new(&site.lab, "p", json!({})), site.host());
    let plugin = site.install(&puppet, json!({}));
    lab.await_reason(&plugin, "Serving");
    assert!(host.stop().success());
    lab.patch(&plugin, json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    lab.delete(&plugin);

    let _host = site.host();
    lab.await_reason(&plugin, "Terminating");
    lab.await_gone(&claim(&puppet));
}
