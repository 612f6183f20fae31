//! The gate, and the API server's refusals.

use crate::lab::*;

#[test]
fn a_plan_that_the_gate_refuses_changes_nothing_and_says_what_to_do() {
    let lab = Lab::new("gate");
    let puppet = Puppet::new(&lab, "p", json!({"owns": [kind("ConfigMap")], "reads": [kind("Service")]}));
    let _host = lab.run_with(peapod(), &[&puppet.file], &[]);
    let abroad = in_namespace(config_map("c", "1"), "default");
    let cases = [
        (json!(["ensure", secret("s", "1")]), "Denied", r#"gate-p may not own v1 Secret: add it to "owns""#),
        (json!(["ensure", named("Service", "s")]), "Denied", r#"gate-p may not own v1 Service: add it to "owns""#),
        (json!(["get", secret("s", "")]), "Denied", r#"gate-p may not read v1 Secret: add it to "reads""#),
        (
            json!(["ensure", abroad]),
            "Denied",
            r#"may not own ConfigMap default/c: stay in the subject's namespace, or set "anyNamespace""#,
        ),
        (json!(["get", abroad]), "Denied", "may not read ConfigMap default/c"),
        (json!(["select", kind("Service"), "*", ""]), "Denied", "may not read Service in all namespaces"),
        (json!(["select", kind("Service"), null, "a b"]), "InvalidPlan", "is not a label requirement"),
        (
            json!(["ensure", with(kind("ConfigMap"), json!({"metadata": {"generateName": "c-"}}))]),
            "InvalidPlan",
            "the SDK's fit_name",
        ),
        (json!(["ensure", config_map("../secrets/s", "1")]), "InvalidPlan", "cannot name a ConfigMap"),
        (json!(["ensure", config_map("first", "2")]), "InvalidPlan", "is planned twice"),
        (json!(["ensure", config_map("c", "1"), {"updat": "never"}]), "InvalidPlan", "unknown field `updat`"),
        (
            json!(["ensure", with(config_map("c", "1"), json!({"metadata": {"labels": []}}))]),
            "InvalidPlan",
            "metadata.labels",
        ),
        (json!(["garble"]), "InvalidPlan", "bad JSON to ensure"),
        (json!(["status", {"conditions": []}]), "InvalidPlan", "use set-condition"),
        (json!(["condition", "Fine", true, "two words", ""]), "InvalidPlan", "cannot be a reason"),
        (json!(["enter", "two words"]), "InvalidPlan", "cannot name a state"),
        (json!(["amend", named("Service", "s")]), "Denied", r#"may not amend v1 Service: add it to "amends""#),
        (json!(["remove", named("Service", "s")]), "Denied", r#"may not remove v1 Service: add it to "removes""#),
    ];
    lab.await_ready(&lab.create(puppet.subject("warm-up", json!([]))));
    let mut writes = lab.writes(|| {
        for (index, (step, reason, message)) in cases.into_iter().enumerate() {
            let subject =
                lab.create(puppet.subject(&format!("s{index}"), json!([["ensure", config_map("first", "1")], step])));
            assert_contains(&lab.await_reason(&subject, reason), message);
        }
    });
    writes.retain(|write| write != "update puppets/status" && write != "create events");
    assert_eq!(writes, NOTHING);
}

#[test]
fn any_namespace_reaches_other_namespaces_unless_the_host_is_confined() {
    let lab = Lab::new("roam");
    lab.create(named("Namespace", "roam-far"));
    let far = lab.create(in_namespace(
        with(named("ConfigMap", "far"), json!({"metadata": {"labels": {"roam": "yes"}}})),
        "roam-far",
    ));
    let (puppet, mut host) = lab.start(json!({"reads": [roaming("ConfigMap")]}));
    let subject =
        lab.create(puppet.subject("s", json!([["get", far], ["select", kind("ConfigMap"), "*", "roam"], ["report"]])));
    assert_contains(&lab.await_reason(&subject, "Forbidden"), "the host serves only the namespace roam");
    host.stop();
    let _host = lab.run_with(peapod(), &[&puppet.file], &[]);
    lab.await_seen(&subject, json!(["far", ["far"]]));
}

#[test]
fn a_misspelt_field_is_the_plugins_fault() {
    let lab = Lab::new("misspelt");
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let subject =
        lab.create(puppet.subject("s", json!([["ensure", with(named("ConfigMap", "c"), json!({"date": {}}))]])));
    assert_contains(&lab.await_reason(&subject, "Rejected"), ".date: field not declared in schema");
    assert_eq!(condition(&lab.get(&subject), "Stalled")["status"], "True");
}

#[test]
fn a_refused_deletion_is_reported_steadily_and_retried() {
    let lab = Lab::unprivileged("no-delete");
    let puppet = Puppet::new(&lab, "p", json!({"owns": [kind("ConfigMap")]}));
    std::fs::write(lab.file("crds.json"), succeed(peapod().args(["inspect", "--crds"]).arg(&puppet.file))).unwrap();
    succeed(lab.kubectl(&["apply", "--server-side", "-f"]).arg(lab.file("crds.json")));
    lab.allow("most", &["* no-delete-p.test,events.k8s.io *", "list,watch,create,patch  configmaps"]);
    let subject = lab.create(puppet.subject("s", json!([["ensure", config_map("c", "1")]])));
    let _host = lab.run(&[&puppet.file], &["--skip-crds"]);
    lab.await_ready(&subject);

    lab.direct(&subject, json!([]));
    assert_contains(&lab.await_reason(&subject, "Forbidden"), "cannot delete ConfigMap no-delete/c");
    let reported = version(&lab.get(&subject));
    eventually("it is retried", || lab.audit().iter().filter(|entry| entry["verb"] == "delete").count() > 2);
    assert_eq!(version(&lab.get(&subject)), reported);
    lab.allow("delete", &["delete  configmaps"]);
    lab.await_gone(&config_map("c", ""));
    lab.await_ready(&subject);
}

#[test]
fn a_secrets_value_reaches_no_log_event_or_condition() {
    const MARKER: &str = "marker-3f9a1c";
    const ENCODED: &str = "bWFya2VyLTNmOWExYw";
    let lab = Lab::new("leaks");
    let (puppet, host) = lab.start(json!({"owns": [kind("Secret"), kind("ConfigMap")]}));
    let (input, planned) = (lab.create(secret("input", MARKER)), secret("planned", MARKER));
    let quoted_by_the_server = with(config_map("c", "1"), json!({"metadata": {"labels": {"a": format!("{MARKER}!")}}}));
    let cases = [
        (json!([["get", named("Secret", "input")], ["stall-with-seen"]]), "Stalled"),
        (
            json!([
                ["log", MARKER],
                ["event", "Told", MARKER],
                ["condition", "C", true, "R", MARKER],
                ["ensure", planned]
            ]),
            "Reconciled",
        ),
        (json!([["get", named("Secret", "input")], ["ensure", quoted_by_the_server]]), "Rejected"),
        (json!([["ensure", with(named("Secret", "bad"), json!({"data": {"key": MARKER}}))]]), "InvalidPlan"),
    ];
    for (index, (steps, reason)) in cases.into_iter().enumerate() {
        lab.await_reason(&lab.create(puppet.subject(&format!("s{index}"), steps)), reason);
    }
    lab.requests();
    assert_contains(&input.to_string(), ENCODED);
    let statuses: Value = lab.list(&puppet.kind()).iter().map(|subject| subject["status"].clone()).collect();
    for place in [host.log(), statuses.to_string(), Value::from(lab.list(&kind("Event"))).to_string()] {
        assert!(place.contains("[redacted]") && !place.contains(MARKER) && !place.contains(ENCODED), "{place}");
    }
}
