//! Objects that are not children: amending them, removing them, and sharing them.

use crate::lab::*;

fn annotation(object: Value, key: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {key: "set"}}}))
}

#[test]
fn an_amendment_is_applied_repaired_and_withdrawn_even_after_a_restart() {
    let lab = Lab::new("amend");
    let (puppet, mut host) = lab.start(json!({"amends": [kind("ConfigMap")]}));
    let (target, late) = (lab.create(config_map("target", "theirs")), named("ConfigMap", "late"));
    let extra = |object: &Value| {
        json!([
            "amend",
            with(named("ConfigMap", text(&object["metadata"]["name"])), json!({"data": {"extra": "ours"}}))
        ])
    };
    let subject = lab.create(puppet.subject("s", json!([extra(&target), extra(&late)])));
    lab.await_ready(&subject);
    let is_amended = |live: &Value| live["data"]["extra"] == "ours";
    assert!(is_amended(&lab.get(&target)) && lab.get(&late).is_null(), "an amendment never creates");
    lab.create(late.clone());
    lab.await_that(&late, is_amended);
    lab.patch(&target, json!({"data": {"extra": null}}));
    lab.await_that(&target, is_amended);
    assert_eq!(lab.writes(|| drop(lab.patch(&target, json!({"data": {"key": "still theirs"}})))), NOTHING);

    lab.direct(&subject, json!([["waiting", "partial"]]));
    lab.await_reason(&subject, "Waiting");
    host.stop();
    assert!(is_amended(&lab.get(&target)));
    lab.direct(&subject, json!([extra(&late)]));
    let _host = lab.run(&[&puppet.file], &[]);
    lab.await_that(&target, |live| live["data"] == json!({"key": "still theirs"}));
    assert!(is_amended(&lab.get(&late)));
}

#[test]
fn anothers_field_needs_force_and_status_needs_declaring() {
    let lab = Lab::new("force");
    let (puppet, _host) =
        lab.start(json!({"amends": [kind("ConfigMap"), with(kind("Service"), json!({"status": true})), kind("Pod")]}));
    let target = lab.create(config_map("target", "theirs"));
    let subject = lab.create(puppet.subject("s", json!([["amend", config_map("target", "ours")]])));
    let message = lab.await_reason(&subject, "Contested");
    [r#"conflict with "tester""#, r#"set "force""#].iter().for_each(|part| assert_contains(&message, part));
    assert_eq!(lab.get(&target), target);
    lab.direct(&subject, json!([["amend", config_map("target", "ours"), {"force": true}]]));
    lab.await_that(&target, |live| live["data"]["key"] == "ours");

    let seen = json!({"status": {"conditions": [{"type": "Seen", "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}});
    lab.direct(&subject, json!([["amend", with(named("Pod", "p"), seen.clone())]]));
    assert_contains(&lab.await_reason(&subject, "Denied"), r#"set "status" on the kind in "amends""#);
    let service = lab.create(with(named("Service", "web"), json!({"spec": {"ports": [{"port": 80}]}})));
    lab.direct(&subject, json!([["amend", annotation(with(named("Service", "web"), seen), "both")]]));
    lab.await_that(&service, |live| {
        condition(live, "Seen").is_object() && live["metadata"]["annotations"]["both"] == "set"
    });
    lab.direct(&subject, json!([]));
    lab.await_that(&service, |live| condition(live, "Seen").is_null() && live["metadata"]["annotations"].is_null());
}

#[test]
fn an_amended_finalizer_does_not_hold_what_the_plugin_removes() {
    let lab = Lab::new("amend-hold");
    let (puppet, _host) = lab.start(json!({"amends": [kind("ConfigMap")], "removes": [kind("ConfigMap")]}));
    let held = with(named("ConfigMap", "held"), json!({"metadata": {"finalizers": ["example.com/in-use"]}}));
    lab.create(named("ConfigMap", "held"));
    let subject = lab.await_ready(&lab.create(puppet.subject("s", json!([["amend", held]]))));
    assert!(lab.requests().iter().all(|request| request != "get configmaps"), "an amendment needs no body");
    lab.direct(&subject, json!([["get", held], ["remove", held]]));
    lab.await_gone(&held);
}

#[test]
fn only_what_was_read_and_declared_is_removed_under_any_outcome() {
    let lab = Lab::new("remove");
    let (puppet, _host) = lab.start(json!({"removes": [kind("ConfigMap")], "owns": [kind("Secret")]}));
    let (doomed, stranger, child) =
        (lab.create(named("ConfigMap", "doomed")), lab.create(named("Secret", "stranger")), named("Secret", "child"));
    let subject = lab.create(puppet.subject("s", json!([["ensure", child]])));
    lab.await_ready(&subject);
    lab.direct(&subject, json!([["remove", doomed]]));
    assert_contains(&lab.await_reason(&subject, "InvalidPlan"), "without having been read");
    lab.direct(&subject, json!([["get", stranger], ["remove", stranger]]));
    lab.await_reason(&subject, "Denied");
    assert!(!lab.get(&doomed).is_null() && !lab.get(&stranger).is_null());

    lab.direct(
        &subject,
        json!([["get", doomed], ["remove", doomed], ["get", child], ["remove", child], ["waiting", "anyway"]]),
    );
    [&doomed, &child].iter().for_each(|object| lab.await_gone(object));
    lab.await_reason(&subject, "Waiting");
}

#[test]
fn two_plugins_on_one_stateful_set_leave_each_others_work_alone() {
    let lab = Lab::new("shared-subject");
    let plugin = |name: &str| {
        let subjects = with(kind("StatefulSet"), json!({"labels": name}));
        Puppet::new(
            &lab,
            name,
            json!({"name": name, "for": subjects, "owns": [kind("ConfigMap")], "amends": [kind("StatefulSet")]}),
        )
    };
    let (one, two) = (plugin("one"), plugin("two"));
    let steps = |name: &str| {
        let amendment = annotation(named("StatefulSet", "db"), name);
        json!([
            ["ensure", config_map(name, "1")],
            ["amend", amendment],
            ["condition", name.to_uppercase(), true, "Set", ""],
            ["note", "by", name]
        ])
    };
    let labelled = with(workload("StatefulSet", "db"), json!({"metadata": {"labels": {"one": "", "two": ""}}}));
    let subject = lab.create(steered(labelled, json!({"one": steps("one"), "two": steps("two")})));
    let traces = |name: &str| {
        let live = lab.get(&subject);
        let annotations = &live["metadata"]["annotations"];
        let journal = &annotations[format!("shared-subject-{name}.plugins.peapod.dev/{name}")];
        [&lab.get(&config_map(name, "")), &annotations[name], &condition(&live, &name.to_uppercase()), journal]
            .map(|trace| !trace.is_null())
    };
    let mut host = lab.run(&[&one.file, &two.file], &[]);
    eventually("both have done their work", || traces("one") == [true; 4] && traces("two") == [true; 4]);
    let child = uid(&lab.get(&config_map("two", "")));
    assert_eq!(lab.writes(|| drop(lab.patch(&subject, json!({"metadata": {"labels": {"touched": ""}}})))), NOTHING);

    host.stop();
    lab.patch(&subject, json!({"metadata": {"labels": {"one": null}}}));
    let _host = lab.run(&[&one.file, &two.file], &[]);
    eventually("the first has let go", || traces("one") == [false; 4]);
    lab.requests();
    assert_eq!((traces("two"), uid(&lab.get(&config_map("two", "")))), ([true; 4], child));
}
