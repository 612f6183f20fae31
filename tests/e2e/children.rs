//! A child's life: made, changed, repaired, pruned and collected.

use crate::lab::*;

fn owning(kinds: &[&str]) -> Value {
    json!({"owns": kinds.iter().map(|name| kind(name)).collect::<Vec<_>>()})
}

#[test]
fn a_greeting_is_created_edited_repaired_and_collected() {
    let lab = Lab::new("greeting");
    let mut host = lab.run(&[&project("plugins/greeting")], &[]);
    let (greeting, child) = (named("Greeting", "hello"), named("ConfigMap", "hello"));
    lab.apply_example("greeting");
    succeed(&mut lab.kubectl(&["wait", "--for=condition=Ready", "greeting/hello", "--timeout=120s"]));
    assert_eq!(lab.get(&child)["data"]["message"], "Hello, World!");

    lab.patch(&greeting, json!({"spec": {"name": "Peapod"}}));
    assert_eq!(lab.await_ready(&greeting)["status"]["observedGeneration"], 2);
    let is_right = |live: &Value| live["data"]["message"] == "Hello, Peapod!";
    assert!(is_right(&lab.get(&child)));

    lab.patch(&child, json!({"data": {"message": "changed", "theirs": "stays"}}));
    assert_eq!(lab.await_that(&child, is_right)["data"]["theirs"], "stays");
    lab.patch(&child, json!({"data": {"message": null}}));
    lab.await_that(&child, is_right);
    lab.delete(&child);
    lab.await_that(&child, is_right);

    lab.delete(&greeting);
    lab.await_gone(&child);
    assert!(host.stop().success());
}

#[test]
fn only_done_prunes_and_keep_spares() {
    let lab = Lab::new("prune");
    let (puppet, _host) = lab.start(owning(&["ConfigMap"]));
    let [a, b, c] = ["a", "b", "c"].map(|name| config_map(name, "1"));
    let subject = lab.create(puppet.subject("s", json!([["ensure", a], ["ensure", b], ["ensure", c]])));
    lab.await_ready(&subject);

    for (outcome, reason) in
        [("waiting", "Waiting"), ("retry", "Retrying"), ("stalled", "Stalled"), ("crash", "Trapped")]
    {
        let writes = lab.writes(|| {
            lab.direct(&subject, json!([["ensure", config_map("a", outcome)], [outcome, "because"]]));
            lab.await_reason(&subject, reason);
        });
        assert!(!writes.contains(&"delete configmaps".into()), "{outcome}: {writes:?}");
        assert_eq!(lab.get(&a)["data"]["key"], if outcome == "crash" { "stalled" } else { outcome });
    }

    lab.direct(&subject, json!([["ensure", a], ["keep", b]]));
    lab.await_gone(&c);
    lab.requests();
    assert_eq!([&a, &b].map(|child| lab.get(child)["data"]["key"].clone()), ["1", "1"]);
}

#[test]
fn kept_children_and_claims_outlive_the_plan_and_the_subject() {
    let lab = Lab::new("outlive");
    let (puppet, _host) = lab.start(owning(&["ConfigMap", "PersistentVolumeClaim"]));
    let storage = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let (claim, kept, plain) =
        (with(named("PersistentVolumeClaim", "data"), storage), config_map("kept", "1"), config_map("plain", "1"));
    let subject = lab.create(puppet.subject("s", json!([["ensure", claim], ["ensure", kept], ["ensure", plain]])));
    lab.await_ready(&subject);
    lab.direct(&subject, json!([["ensure", claim], ["ensure", kept, {"prune": "keep"}], ["ensure", plain]]));
    lab.await_ready(&subject);
    lab.direct(&subject, json!([["ensure", plain]]));
    lab.await_ready(&subject);

    lab.delete(&subject);
    lab.await_gone(&plain);
    for survivor in [lab.get(&claim), lab.get(&kept)] {
        let metadata = &survivor["metadata"];
        assert!(
            metadata["uid"].is_string()
                && metadata["ownerReferences"].is_null()
                && metadata["deletionTimestamp"].is_null(),
            "{survivor}"
        );
    }
}

#[test]
fn a_create_once_child_keeps_its_content_and_has_its_marks_repaired() {
    let lab = Lab::new("once");
    let (puppet, _host) = lab.start(owning(&["Secret"]));
    let plan = |value| json!([["ensure", secret("password", value), {"update": "never"}]]);
    let subject = lab.create(puppet.subject("s", plan("first")));
    let first = lab.await_present(&secret("password", ""));
    lab.direct(&subject, plan("second"));
    lab.await_ready(&subject);
    lab.patch(&first, json!({"metadata": {"labels": null, "ownerReferences": null}}));

    let repaired = lab.await_that(&first, |live| live["metadata"]["labels"] == first["metadata"]["labels"]);
    assert_eq!(repaired["metadata"]["ownerReferences"], first["metadata"]["ownerReferences"]);
    assert_eq!((uid(&repaired), &repaired["data"]), (uid(&first), &first["data"]));
}

#[test]
fn an_immutable_change_needs_recreate_and_a_bad_replacement_deletes_nothing() {
    let lab = Lab::new("recreate");
    let (puppet, _host) = lab.start(owning(&["Job"]));
    let subject = lab.create(puppet.subject("s", json!([["ensure", job("work", "v1")]])));
    let first = lab.await_present(&job("work", ""));

    lab.direct(&subject, json!([["ensure", job("work", "v2")]]));
    assert_contains(&lab.await_reason(&subject, "Rejected"), r#""update": "recreate""#);
    lab.direct(&subject, json!([["ensure", job("work", ""), {"update": "recreate"}]]));
    assert_contains(&lab.await_reason(&subject, "Rejected"), "image: Required value");
    lab.direct(&subject, json!([["ensure", job("work", "v1"), {"update": "recreate"}]]));
    lab.await_ready(&subject);
    assert_eq!(uid(&lab.get(&first)), uid(&first));

    lab.direct(&subject, json!([["ensure", job("work", "v2"), {"update": "recreate"}]]));
    lab.await_ready(&subject);
    assert_eq!(lab.get(&first)["spec"]["template"]["spec"]["containers"][0]["image"], "v2");
}

#[test]
fn a_secret_loses_dropped_keys_and_carries_no_hash_of_its_values() {
    let lab = Lab::new("secret-keys");
    let (puppet, _host) = lab.start(owning(&["Secret"]));
    let subject = lab.create(
        puppet.subject("s", json!([["ensure", with(secret("s", "one"), json!({"stringData": {"extra": "x"}}))]])),
    );
    lab.await_ready(&subject);
    let [one, two] = ["one", "two"].map(|value| {
        lab.direct(&subject, json!([["ensure", secret("s", value)]]));
        lab.await_ready(&subject);
        lab.get(&secret("s", ""))
    });
    assert_eq!([&one["data"], &two["data"]], [&json!({"key": "b25l"}), &json!({"key": "dHdv"})]);
    assert_eq!(one["metadata"]["annotations"], two["metadata"]["annotations"]);
}

#[test]
fn odd_text_is_stored_exactly_and_copied_marks_are_dropped() {
    let lab = Lab::new("odd-text");
    let (puppet, _host) = lab.start(owning(&["ConfigMap", "Role"]));
    let odd = "\u{1}\u{7f}\u{85}\u{93}\u{2028}\u{feff}\u{fffe} 😀 \"quoted\": {no} # \\/\n";
    let copied = json!({"metadata": {"uid": "x", "resourceVersion": "7", "labels": {"peapod.dev/owner": "forged"}, "annotations": {"peapod.dev/prune": "keep"}}});
    let subject =
        lab.create(puppet.subject(
            "s",
            json!([["ensure", with(config_map("odd", odd), copied)], ["ensure", named("Role", "a:b?c#d")]]),
        ));
    lab.await_ready(&subject);
    let stored = lab.get(&config_map("odd", ""));
    assert_eq!(stored["data"]["key"], odd);
    assert!(
        stored["metadata"]["labels"]["peapod.dev/owner"] != "forged"
            && stored["metadata"]["annotations"]["peapod.dev/prune"].is_null()
    );
    assert_eq!(lab.list(&kind("Role"))[0]["metadata"]["name"], "a:b?c#d");
}

#[test]
fn a_fight_slows_down_and_names_the_rival() {
    let lab = Lab::new("fight");
    let (puppet, _host) = lab.start(owning(&["ConfigMap"]));
    let child = config_map("c", "ours");
    let subject = lab.create(puppet.subject("s", json!([["ensure", child]])));
    lab.await_ready(&subject);
    let message = eventually("the host holds back", || {
        lab.patch(&child, json!({"data": {"key": "theirs"}}));
        let ready = condition(&lab.get(&subject), "Ready");
        (ready["reason"] == "Contested").then(|| text(&ready["message"]).to_owned())
    });
    assert_contains(&message, "the field manager tester keeps changing it");
    lab.await_that(&child, |live| live["data"]["key"] == "ours");
    lab.await_ready(&subject);
}

#[test]
fn nothing_is_refilled_under_a_subject_that_is_being_deleted() {
    let lab = Lab::new("refill");
    let (puppet, _host) = lab.start(owning(&["ConfigMap"]));
    let [foreground, orphaning] = ["foreground", "orphaning"]
        .map(|name| lab.create(puppet.subject(name, json!([["ensure", config_map(name, "1")]]))));
    [&foreground, &orphaning].iter().for_each(|subject| drop(lab.await_ready(subject)));
    let writes = lab.writes(|| {
        lab.delete_with(&foreground, "Foreground");
        lab.delete_with(&orphaning, "Orphan");
        [&foreground, &orphaning].iter().for_each(|subject| lab.await_gone(subject));
    });
    assert_eq!(writes, NOTHING);
    assert!(lab.get(&config_map("foreground", "")).is_null() && !lab.get(&config_map("orphaning", "")).is_null());
}
