//! Order, bursts and rivals, none of which may keep the host busy.

use std::{
    sync::mpsc::{RecvTimeoutError, channel},
    thread,
    time::Duration,
};

use super::*;

#[test]
fn the_order_of_arrival_changes_no_plan_and_lists_keep_their_order() {
    let lab = Lab::new("order");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("Deployment")], "reads": [kind("Secret")]}));
    let mut deployment = workload("Deployment", "web");
    let env = json!([{"name": "Z", "value": "1"}, {"name": "A", "value": "$(Z)"}, {"name": "M", "value": "2"}]);
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = env.clone();
    let subject = lab
        .create(puppet.subject("s", json!([["select", kind("Secret"), null, ""], ["report"], ["ensure", deployment]])));
    for order in [["b", "a-1", "a", "c"], ["c", "a", "b", "a-1"]] {
        let secrets = order.map(|name| lab.create(named("Secret", name)));
        lab.await_seen(&subject, json!([["a", "a-1", "b", "c"]]));
        let before = version(&lab.get(&subject));
        host.stop();
        host = lab.run(&[&puppet.file], &[]);
        eventually("the plugin is called on a list", || host.calls("s") > 0);
        lab.requests();
        assert_eq!(version(&lab.get(&subject)), before);
        secrets.iter().for_each(|secret| lab.delete(secret));
        lab.await_seen(&subject, json!([[]]));
    }
    assert_eq!(lab.get(&deployment)["spec"]["template"]["spec"]["containers"][0]["env"], env);
}

#[test]
fn a_rival_that_scales_a_child_is_named_and_answered_ever_more_slowly() {
    let lab = Lab::new("scaled");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment")]}));
    let child = workload("Deployment", "web");
    let subject = lab.await_ready(&lab.create(puppet.subject("s", json!([["ensure", child]]))));
    let scale = format!("{}/web/scale?fieldManager=autoscaler", lab.cluster.collection(&child, &lab.name));
    let message = eventually("the host holds back", || {
        lab.cluster.request("PATCH", &scale, &json!({"spec": {"replicas": 3}})).unwrap();
        let ready = condition(&lab.get(&subject), "Ready");
        (ready["reason"] == "Contested").then(|| text(&ready["message"]).to_owned())
    });
    assert_contains(&message, "the field manager autoscaler keeps changing it");
    lab.await_that(&child, |live| live["spec"]["replicas"] == 1);
}

#[test]
fn a_burst_of_a_hundred_changes_is_merged_and_trips_no_guard() {
    let scene @ Scene { lab, host, .. } = &Scene::new("burst", json!({"owns": [kind("Service")]}), PATIENT);
    let headless = |index| with(named("Service", &format!("c{index}")), json!({"spec": {"clusterIP": "None"}}));
    let children = Vec::from_iter((0..100).map(headless));
    let steps = children.iter().map(|child| json!(["ensure", child])).chain([json!(["count-ready", kind("Service")])]);
    let subject = scene.settled("s", steps.collect());
    let report = |status: &str| {
        let ready = json!({"type": "Ready", "status": status, "reason": "Up", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
        children.iter().for_each(|child| drop(lab.patch_status(child, json!({"conditions": [ready]}))));
    };
    lab.requests();
    let calls = host.calls("s");
    scene.steer("services", Flow::Held);
    report("True");
    scene.steer("services", Flow::Open);
    lab.await_that(&subject, |live| live["status"]["count"] == 100);
    assert!(host.calls("s") - calls < 50);
    report("False");
    lab.await_that(&subject, |live| live["status"]["count"] == 0);
    assert!(host.messages("WARN").is_empty() && lab.events(&subject, "NeverSettles").is_empty());
}

#[test]
fn a_subject_whose_input_others_keep_editing_is_not_taken_for_a_loop() {
    let scene @ Scene { lab, proxy, host, .. } =
        &Scene::new("busy-input", json!({"reads": [kind("ConfigMap")]}), PATIENT);
    let input = lab.create(config_map("input", "0"));
    let subject = scene.settled("s", json!([["get", named("ConfigMap", "input")], ["report"]]));
    // An edit falls within each reconcile, so the next one has something to write too.
    proxy.disturb(|call| call.is("update puppets/status").then_some(Fault::Delay(Duration::from_millis(150))));
    thread::scope(|scope| {
        // The edits end when this is dropped, as it is by a failure too.
        let (_editing, ended) = channel::<()>();
        scope.spawn(move || {
            let mut edits = 0;
            while ended.recv_timeout(Duration::from_millis(30)) == Err(RecvTimeoutError::Timeout) {
                edits += 1;
                lab.patch(&input, json!({"data": {"key": edits.to_string()}}));
            }
        });
        // A loop is warned of before its seventieth call.
        for calls in 1..=76 {
            eventually("it is called again", || host.calls("s") >= calls);
            assert_eq!(host.messages("WARN"), NOTHING, "after {calls} calls");
        }
    });
    assert!(lab.events(&subject, "NeverSettles").is_empty());
}

#[test]
fn a_loop_is_still_braked_while_its_child_keeps_answering_as_in_a_rollout() {
    let Scene { lab, puppet, proxy, .. } = &Scene::new("rollout", json!({"owns": [kind("Service")]}), PATIENT);
    let child = with(named("Service", "child"), json!({"spec": {"clusterIP": "None"}}));
    let subject = lab.await_ready(&lab.create(puppet.subject("s", json!([["ensure", child]]))));
    // So that the child changes during each reconcile, and the subject is not woken by its own writes alone.
    proxy.disturb(|call| call.is_write().then_some(Fault::Delay(Duration::from_millis(100))));
    lab.direct(&subject, json!([["ensure", child], ["random", 8], ["report"]]));
    thread::scope(|scope| {
        let told = scope.spawn(|| lab.await_event(&subject, "NeverSettles"));
        for step in (0..).take_while(|_| !told.is_finished()) {
            lab.patch(&child, json!({"metadata": {"annotations": {"step": step.to_string()}}}));
            thread::sleep(Duration::from_millis(40));
        }
        assert_contains(&told.join().unwrap(), "updated the status of");
    });
}
