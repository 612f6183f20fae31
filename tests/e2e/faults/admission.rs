//! Refusals that look like a conflict, a missing object or missing RBAC, and are none of those.

use super::*;

const OBJECTION: &str = "this team cannot have such a ConfigMap";

fn assert_denial_is_a_rejection(code: &str) {
    let lab = Lab::new(&format!("webhook-{code}"));
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let _webhook = lab.deny_config_maps(|planned| Some((text(&planned["data"]["key"]).parse().ok()?, OBJECTION)));
    let subject = lab.create(puppet.subject("s", json!([])));
    // The first round is denied a creation, and the second an update.
    for _ in 0..2 {
        lab.direct(&subject, json!([["ensure", config_map("c", code)]]));
        let message = lab.await_reason(&subject, "Rejected");
        assert_contains(&message, OBJECTION);
        assert!(!message.contains("RBAC"), "{message}");
        lab.direct(&subject, json!([["ensure", config_map("c", "allowed")]]));
        lab.await_ready(&subject);
    }
}

#[test]
fn a_webhooks_403_is_not_taken_for_missing_rbac() {
    assert_denial_is_a_rejection("403");
}

#[test]
fn a_webhooks_404_is_not_taken_for_a_missing_object() {
    assert_denial_is_a_rejection("404");
}

#[test]
fn a_webhooks_409_is_not_taken_for_a_conflict() {
    assert_denial_is_a_rejection("409");
}

/// The server lists the paths that it supports, and `metadata.uid` is one.
#[test]
fn an_invalid_child_whose_refusal_mentions_the_uid_is_not_taken_for_a_conflict() {
    let lab = Lab::new("field-ref");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment")]}));
    let mut child = workload("Deployment", "web");
    child["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "LABELS", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels"}}}]);
    let subject = lab.create(puppet.subject("s", json!([["ensure", child]])));
    assert_contains(&lab.await_reason(&subject, "Rejected"), r#"Unsupported value: "metadata.labels""#);
}
