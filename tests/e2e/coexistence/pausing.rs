//! The annotation `peapod.dev/paused`.

use super::*;

fn count(host: &Host, puppet: &Puppet, state: &str) -> f64 {
    host.metric(&format!(r#"peapod_plugin_subjects{{plugin="{}",state="{state}"}}"#, puppet.name))
}

fn await_paused(lab: &Lab, subject: &Value, reason: &str) -> Value {
    lab.await_that(subject, |live| condition(live, "Paused")["reason"] == reason)
}

#[test]
fn a_paused_subject_gets_no_call_and_its_children_are_left_alone_until_it_is_resumed() {
    let lab = Lab::new("paused");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let [edited, deleted, dropped] = ["edited", "deleted", "dropped"].map(|name| config_map(name, "1"));
    let steps = json!([["ensure", edited], ["ensure", deleted], ["ensure", dropped]]);
    let subject = lab.await_ready(&lab.create(puppet.subject("s", steps)));
    making(&lab, &puppet, &config_map("neighbour", "1"), json!({}));

    lab.patch(&subject, paused(true));
    let held = await_paused(&lab, &subject, "ReconcilePaused");
    assert_eq!(held["metadata"]["finalizers"], json!(["paused-p.plugins.peapod.dev/Paused"]));
    eventually("it is counted", || ["paused", "ready"].map(|state| count(&host, &puppet, state)) == [1.0; 2]);
    let writes = lab.writes(|| {
        lab.patch(&edited, json!({"data": {"key": "by hand"}}));
        lab.delete(&deleted);
        lab.direct(&subject, json!([["ensure", edited], ["ensure", deleted]]));
        host.stop();
        host = lab.run(&[&puppet.file], &[]);
        eventually("it is counted again", || {
            host.try_page("/readyz").is_some() && count(&host, &puppet, "paused") == 1.0
        });
    });
    assert!(writes.iter().all(|write| write == "update puppets/status" || write == "create events"), "{writes:?}");
    assert_eq!((host.calls("s"), &lab.get(&subject)["status"]["observedGeneration"]), (0, &json!(1)));

    let diff = |flags: &[&str]| {
        let mut diff = lab.peapod(&["diff", "-n", &lab.name]);
        diff.arg(&puppet.file).args(flags);
        diff
    };
    assert_contains(&succeed(&mut diff(&[])), "skip Puppet paused/s: it is paused");
    assert_contains(&differ(&mut diff(&["--resume"])), "failing: 0; objects to create: 1, to change: 2, to delete: 1");

    lab.patch(&subject, paused(false));
    lab.await_gone(&dropped);
    let resumed = lab.await_ready(&subject);
    assert_eq!([&edited, &deleted].map(|child| lab.get(child)["data"]["key"].take()), ["1"; 2]);
    assert_eq!((condition(&resumed, "Paused"), &resumed["metadata"]["finalizers"]), (Value::Null, &Value::Null));
    eventually("it is no longer counted", || count(&host, &puppet, "paused") == 0.0);
}

#[test]
fn a_finalizer_holds_the_deletion_of_a_paused_subject_and_says_so() {
    for (name, finalizer) in [("paused-plain", false), ("paused-finalizing", true)] {
        let lab = Lab::new(name);
        let (puppet, host) = lab.start(json!({"owns": [kind("ConfigMap")], "finalizer": finalizer}));
        let child = config_map("c", "1");
        let subject = making(&lab, &puppet, &child, json!({}));
        lab.patch(&subject, paused(true));
        await_paused(&lab, &subject, "ReconcilePaused");

        lab.delete(&subject);
        let held = await_paused(&lab, &subject, "DeletionPaused");
        assert_contains(text(&condition(&held, "Paused")["message"]), "holds the deletion until the annotation");
        lab.await_event(&subject, "DeletionPaused");
        lab.requests();
        assert!(!lab.get(&child).is_null() && !host.log().contains("finalize saw"));

        lab.patch(&subject, paused(false));
        lab.await_gone(&subject);
        assert_eq!(host.log().contains("finalize saw"), finalizer);
    }
}

#[test]
fn a_subject_of_another_kind_can_be_created_paused_and_is_not_released_meanwhile() {
    let lab = Lab::new("paused-foreign");
    let controller =
        json!({"for": {"apiVersion": "v1", "kind": "ConfigMap", "labels": "chosen"}, "owns": [kind("Secret")]});
    let (_, host) = lab.start(controller);
    let (child, chosen) = (secret("child", "1"), json!({"metadata": {"labels": {"chosen": "yes"}}}));
    let stranger = lab.create(with(named("ConfigMap", "stranger"), paused(true)));
    let subject =
        lab.create(with(steered(with(named("ConfigMap", "s"), chosen), json!([["ensure", child]])), paused(true)));
    lab.await_event(&subject, "ReconcilePaused");
    lab.requests();
    assert_eq!((host.calls("s"), lab.get(&stranger)), (0, stranger));

    lab.patch(&subject, paused(false));
    lab.await_present(&child);
    lab.patch(&subject, paused(true));
    lab.await_that(&subject, |live| live["metadata"]["finalizers"].is_array());
    assert_eq!(lab.writes(|| drop(lab.patch(&subject, json!({"metadata": {"labels": null}})))), NOTHING);
    lab.patch(&subject, paused(false));
    lab.await_gone(&child);
    lab.await_that(&subject, |live| live["metadata"]["finalizers"].is_null());
}

#[test]
fn the_counts_follow_the_conditions_that_a_plugin_sets_itself() {
    let lab = Lab::new("counted");
    let (puppet, host) = lab.start(json!({}));
    let set = |name: &str, holds: bool, reason: &str| json!(["condition", name, holds, reason, ""]);
    let subject = lab.create(puppet.subject("s", json!([])));
    for (steps, state) in [
        (json!([set("Ready", false, "Stalled"), set("Stalled", true, "Stalled")]), "failing"),
        (json!([set("Ready", false, "Waiting"), set("Reconciling", true, "Waiting")]), "waiting"),
        (json!([set("Ready", false, "Retrying"), set("Reconciling", true, "Retrying")]), "failing"),
        (json!([set("Ready", true, "Serving"), ["waiting", "for more"]]), "ready"),
    ] {
        lab.direct(&subject, steps);
        lab.await_that(&subject, |live| live["status"]["observedGeneration"] == live["metadata"]["generation"]);
        eventually(state, || count(&host, &puppet, state) == 1.0);
    }
}
