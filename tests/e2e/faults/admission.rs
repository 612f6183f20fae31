//! Refusals that look like a conflict, a missing object or missing RBAC, and are none of those.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

const OBJECTION: &str = "this team cannot have such a ConfigMap";

/// Denies each ConfigMap whose value is a number, with that number as the code.
fn review(request: &str) -> Option<String> {
    let review: Value = request.split_once("\r\n\r\n")?.1.parse().ok()?;
    let verdict = match text(&review["request"]["object"]["data"]["key"]).parse::<u16>() {
        Ok(code) => json!({"allowed": false, "status": {"code": code, "message": OBJECTION}}),
        Err(_) => json!({"allowed": true}),
    };
    let response = with(verdict, json!({"uid": review["request"]["uid"]}));
    let answer = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
    reply("200 OK\r\ncontent-type: application/json", &answer.to_string())
}

/// Returns the configuration once it is in force, which is only in the lab's namespace.
fn install_webhook(lab: &Lab) -> Value {
    let server = Server::secure(&lab.cluster, review);
    let authority = STANDARD.encode(std::fs::read(lab.cluster.folder.join("ca.crt")).unwrap());
    let webhook = json!({
        "name": "policy.peapod.test",
        "clientConfig": {"url": server.origin, "caBundle": authority},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": lab.name}},
        "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    });
    let configuration =
        lab.create(with(named("ValidatingWebhookConfiguration", &lab.name), json!({"webhooks": [webhook]})));
    eventually("the webhook is asked", || {
        lab.try_create(&config_map("probe", "403")).is_err_and(|(_, message)| message.contains(OBJECTION))
    });
    configuration
}

fn assert_denial_is_a_rejection(code: &str) {
    let lab = Lab::new(&format!("webhook-{code}"));
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let webhook = install_webhook(&lab);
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
    lab.delete(&webhook);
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
