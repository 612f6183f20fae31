//! Reconciles that outlast `--reconcile-timeout`.

use std::time::Duration;

use super::*;

const DEADLINE: &str = "--reconcile-timeout=2s";

#[test]
fn a_request_that_hangs_ends_at_the_reconciles_deadline() {
    let (lab, gate) = (Lab::new("deadline-request"), Gate::closed());
    let puppet = Puppet::new(&lab, "p", json!({}));
    let _host = lab.run(&[&puppet.file], &[&gate.flags()[..], &[DEADLINE]].concat());
    let subject = lab.create(puppet.subject("s", json!([["http", "GET", gate.url("/")]])));
    assert_contains(&lab.await_reason(&subject, "LimitExceeded"), "--reconcile-timeout");
}

#[test]
fn a_plan_that_outlasts_the_deadline_says_so_and_is_completed_by_later_reconciles() {
    let Scene { lab, proxy, puppet, .. } =
        &Scene::new("deadline-plan", json!({"owns": [kind("ConfigMap")]}), &[DEADLINE]);
    proxy.disturb(|call| call.is("patch configmaps").then_some(Fault::Delay(Duration::from_millis(300))));
    let children = Vec::from_iter((0..9).map(|index| config_map(&format!("c{index}"), "1")));
    let subject = lab.create(puppet.subject("s", children.iter().map(|child| json!(["ensure", child])).collect()));

    // The proxy has every status that was written, however soon the next one replaced it.
    let ready = eventually("the deadline is reported", || {
        let writes = proxy.writes().into_iter().filter(|write| write.call.name == "s");
        writes.map(|write| condition(&write.reply, "Ready")).find(|ready| ready["reason"] == "LimitExceeded")
    });
    assert_contains(text(&ready["message"]), "--reconcile-timeout");
    lab.await_ready(&subject);
    assert!(children.iter().all(|child| !lab.get(child).is_null()));
}
