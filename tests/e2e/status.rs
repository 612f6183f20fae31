//! Status, conditions and Events.

use crate::lab::*;

#[test]
fn status_and_conditions_follow_the_plan_and_spare_what_others_wrote() {
    let lab = Lab::new("status");
    let (puppet, _host) = lab.start(json!({}));
    let subject = lab
        .create(puppet.subject("s", json!([["status", {"seen": "a"}], ["condition", "Mine", null, "Unsure", "why"]])));
    let first = lab.await_ready(&subject);
    assert_eq!((&first["status"]["seen"], &condition(&first, "Mine")["status"]), (&json!("a"), &json!("Unknown")));
    let mut conditions = first["status"]["conditions"].clone();
    conditions.as_array_mut().unwrap().push(json!({"type": "Theirs", "status": "True"}));
    lab.patch_status(&subject, json!({"phase": "Theirs", "conditions": conditions}));

    lab.direct(&subject, json!([["waiting", "for nothing"]]));
    assert_eq!(lab.await_reason(&subject, "Waiting"), "for nothing");
    let waiting = lab.get(&subject);
    assert_eq!((&waiting["status"]["seen"], condition(&waiting, "Mine")), (&json!("a"), condition(&first, "Mine")));
    assert_eq!(condition(&waiting, "Reconciling")["status"], "True");

    lab.direct(&subject, json!([["status", {"count": 1}]]));
    let status = &lab.await_ready(&subject)["status"];
    let names: Vec<&str> = status["conditions"].as_array().unwrap().iter().map(|found| text(&found["type"])).collect();
    assert_eq!(names, ["Ready", "Theirs"]);
    assert_eq!([&status["seen"], &status["count"], &status["phase"]], [&Value::Null, &json!(1), &json!("Theirs")]);
}

#[test]
fn conditions_get_through_when_status_breaks_the_schema_or_a_message_is_huge() {
    let lab = Lab::new("bad-status");
    let (puppet, _host) = lab.start(json!({}));
    for (name, status, cause) in [
        ("mistyped", json!({"count": "many"}), "must be of type integer"),
        ("unknown", json!({"cuont": 1}), "status.cuont"),
    ] {
        let subject = lab.create(puppet.subject(name, json!([["status", status]])));
        assert_contains(&lab.await_reason(&subject, "Rejected"), cause);
    }
    let subject = lab.create(puppet.subject("huge", json!([["stalled", "é".repeat(50_000)]])));
    assert!(lab.await_reason(&subject, "Stalled").ends_with("é…"));
    assert!(lab.await_event(&subject, "Stalled").ends_with("é…"));
}

#[test]
fn an_event_is_sent_when_it_is_new_and_counted_when_it_returns() {
    let lab = Lab::new("events");
    let (puppet, _host) = lab.start(json!({}));
    let subject = lab.create(puppet.subject("s", json!([])));
    for (count, note) in ["one", "one", "two", "one"].into_iter().enumerate() {
        lab.direct(&subject, json!([["event", "Noted", note], ["status", {"count": count}]]));
        lab.await_ready(&subject);
    }
    lab.requests();
    let mut events: Vec<String> = lab
        .events(&subject, "Noted")
        .iter()
        .map(|event| format!("{} {}", text(&event["message"]), event["series"]["count"]))
        .collect();
    events.sort();
    assert_eq!(events, ["one 2", "two null"]);
    assert_contains(&succeed(&mut lab.kubectl(&["describe", "puppets.events-p.test", "s"])), "Noted");
}

#[test]
fn a_kind_that_is_not_the_plugins_gets_only_the_status_that_it_sets_and_events() {
    let lab = Lab::new("foreign");
    let (_puppet, _host) = lab.start(json!({"for": kind("Service")}));
    let service = |name, steps| {
        lab.create(steered(with(named("Service", name), json!({"spec": {"ports": [{"port": 80}]}})), steps))
    };
    let stalled = service("stalled", json!([["stalled", "cannot"]]));
    assert_eq!(lab.await_event(&stalled, "Stalled"), "cannot");
    assert_eq!(version(&lab.get(&stalled)), version(&stalled));

    let marked = service("marked", json!([["condition", "Checked", true, "Fine", ""]]));
    let live = lab.await_that(&marked, |live| condition(live, "Checked")["status"] == "True");
    assert_eq!(live["status"]["conditions"].as_array().unwrap().len(), 1);
    assert_eq!(live["metadata"]["annotations"], marked["metadata"]["annotations"]);
}

#[test]
fn a_state_is_shown_kept_and_announced_once_for_each_transition() {
    let lab = Lab::new("states");
    let (puppet, mut host) = lab.start(json!({"states": {"One": ["Two"], "Two": []}}));
    let subject = lab.create(puppet.subject("s", json!([["enter", "One"]])));
    lab.await_ready(&subject);
    for (steps, phase) in [
        (json!([["status", {"count": 1}]]), "One"),
        (json!([["enter", "Two"]]), "Two"),
        (json!([["enter", "One"]]), "One"),
    ] {
        lab.direct(&subject, steps);
        assert_eq!(lab.await_ready(&subject)["status"]["phase"], phase);
    }
    host.stop();
    let host = lab.run(&[&puppet.file], &[]);
    eventually("the plugin is called", || host.calls("s") > 0);
    lab.requests();

    let mut notes: Vec<String> = lab
        .list(&kind("Event"))
        .iter()
        .map(|event| format!("{} {}", text(&event["message"]), event["series"]))
        .collect();
    notes.sort();
    assert_eq!(notes, ["Entered One null", "Went from One to Two null", "Went from Two to One null"]);
    assert_contains(&succeed(&mut lab.kubectl(&["get", "puppets.states-p.test"])), "PHASE");
}

#[test]
fn a_kind_whose_schema_allows_anything_takes_any_status() {
    let lab = Lab::new("open-schema");
    let puppet = Puppet::new(&lab, "p", json!({})).edited(|manifest| {
        let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        manifest["crds"][0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = anything;
    });
    let _host = lab.run(&[&puppet.file], &[]);
    assert_eq!(lab.await_ready(&lab.create(puppet.subject("s", json!([["status", {"any": 1}]]))))["status"]["any"], 1);
}
