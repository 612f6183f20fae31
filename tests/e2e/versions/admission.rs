//! `validate` and `mutate`, on a plugin's own kind and on others.

use std::{io::Write, process::Stdio};

use super::*;

fn webhook(name: &str, kind: Value, more: Value) -> Value {
    with(json!({"name": name, "for": kind, "validate": true, "mutate": true}), more)
}

/// Returns once the server calls the webhook on such objects.
fn await_calls(lab: &Lab, object: Value) {
    let probe = judged(object, "validate", json!([["stalled", "probe"]]));
    let path = format!("{}?dryRun=All", lab.cluster.collection(&probe, &lab.name));
    eventually("the webhook is called", || {
        lab.cluster.request("POST", &path, &probe).is_err_and(|it| it.1.contains("probe"))
    });
}

fn answering(object: Value, answer: Value) -> Value {
    judged(object, "mutate", json!([["retry", answer.to_string()]]))
}

#[test]
fn a_webhook_sees_its_own_version_and_its_edits_reach_a_client_of_another() {
    let lab = lab("admit-own");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let hook = webhook("own", puppet.kind_in("v2"), json!({"reads": [kind("ConfigMap"), kind("Secret")]}));
    let puppet = puppet.with_versions("1", &[("v1", texts(&["owner"])), ("v2", texts(&["lead", "class"]))]);
    let puppet = puppet.edited(|manifest| manifest["webhooks"] = json!([hook])).converting(&[("owner", "lead")]);
    let mut host = lab.run(&[&puppet.file], &[SERVE]);
    let old = |name: &str| puppet.object_in("v1", name, json!({"owner": "ada"}));
    await_calls(&lab, old("probe"));

    lab.create(config_map("rules", "strict"));
    lab.create(secret("token", "hunter2-hunter2"));
    let reading = json!([["get", named("ConfigMap", "rules")], ["get", named("Secret", "token")], ["stall-with-seen"]]);
    let message = eventually("it sees both", || {
        Some(refusal(&lab, &judged(old("a"), "validate", reading.clone())))
            .filter(|it| it.contains("token") && it.contains("rules"))
    });
    assert_contains(
        &message,
        r#"spec: [["CREATE","admin",null,{"lead":"ada"}],["rules",{"key":"strict"}],["token",{"key":"[redacted]"}]]"#,
    );

    let metadata = json!({"name": "forged", "finalizers": ["a.test/b"], "labels": {"a": "b", "peapod.dev/owner": "x"}});
    let edited = json!({"object": {"metadata": metadata, "spec": {"lead": "grace", "class": "fast"}}});
    let created = lab.create(answering(old("b"), edited));
    assert_eq!((&created["spec"], &created["metadata"]["labels"]), (&json!({"owner": "grace"}), &json!({"a": "b"})));
    assert!(created["metadata"]["finalizers"].is_null());
    assert_eq!(lab.get(&puppet.object_in("v2", "b", json!({})))["spec"], json!({"lead": "grace", "class": "fast"}));

    let mut kubectl = lab
        .kubectl(&["create", "-f", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    write!(kubectl.stdin.take().unwrap(), "{}", judged(old("c"), "validate", json!([["waiting", "mind\nthe gap"]])))
        .unwrap();
    assert_contains(&String::from_utf8(kubectl.wait_with_output().unwrap().stderr).unwrap(), r"Warning: mind\nthe gap");

    for (step, expected) in [
        (json!(["get", named("Service", "a")]), "may not read v1 Service"),
        (json!(["get", in_namespace(named("Secret", "a"), "default")]), "may not read Secret default/a"),
        (json!(["note", "a", "b"]), "a webhook may not plan"),
        (json!(["http", "GET", "http://127.0.0.1:1"]), "a webhook may not plan"),
        (json!(["retry", r#"{"object": {}}"#]), "only mutate may change the object"),
        (json!(["retry", "["]), "validate answered badly"),
    ] {
        assert_contains(&refusal(&lab, &judged(old("d"), "validate", json!([step]))), expected);
    }
    assert!(!host.log().contains("hunter2"));

    assert!(host.stop().success());
    let refused = judged(puppet.object_in("v2", "unchecked", json!({})), "validate", json!([["stalled", "no"]]));
    eventually("a host that has stopped is not asked", || lab.try_create(&refused).is_ok());
}

#[test]
fn an_object_that_is_no_longer_admitted_can_be_paused_and_let_go_even_with_no_host() {
    let lab = lab("admit-let-go");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let hook = webhook("own", puppet.kind(), json!({"reads": [kind("ConfigMap")]}));
    let puppet = puppet.edited(|manifest| manifest["webhooks"] = json!([hook]));
    let mut host = lab.run(&[&puppet.file], &[SERVE]);
    await_calls(&lab, puppet.subject("probe", json!([])));
    let steps = json!([["waiting-for", named("ConfigMap", "ban")], ["stalled", "it is banned"]]);
    let held = with(puppet.subject("held", json!([])), json!({"metadata": {"finalizers": ["a.test/b"]}}));
    let held = lab.create(judged(held, "validate", steps));
    lab.create(config_map("ban", ""));
    eventually("edits are refused", || lab.try_patch(&held, json!({"spec": {"edit": fastrand::u32(..)}})).is_none());
    lab.patch(&held, paused(true));
    lab.patch(&held, paused(false));

    host.kill();
    assert_contains(&refusal(&lab, &puppet.subject("new", json!([]))), "failed calling webhook");
    lab.create(config_map("other-kind", ""));
    lab.delete(&held);
    assert!(lab.try_patch(&held, json!({"spec": {"edit": "on the way out"}})).is_none());
    lab.patch(&held, json!({"metadata": {"finalizers": null}}));
    lab.await_gone(&held);
}

#[test]
fn a_webhook_on_another_kind_spares_the_system_and_fails_open_while_its_neighbour_answers() {
    let lab = lab("admit-other");
    let chosen = |label: &str| with(kind("ConfigMap"), json!({"labels": format!("admit-other={label}")}));
    let plugin = |name: &str, more: Value| {
        Puppet::new(&lab, name, json!({})).edited(|manifest| {
            *manifest = json!({"name": manifest["name"], "version": "1", "webhooks": [webhook("maps", chosen(name), more)]});
        })
    };
    let (spinner, strict) =
        (plugin("spinner", json!({})), plugin("strict", json!({"operations": ["CREATE", "DELETE"]})));
    let mut host = lab.run_with(peapod(), &[&spinner.file, &strict.file], &[SERVE, "--call-timeout=2s"]);
    let map =
        |name: &str, label: &str| with(config_map(name, ""), json!({"metadata": {"labels": {"admit-other": label}}}));
    ["spinner", "strict"].iter().for_each(|label| await_calls(&lab, map("probe", label)));

    let refused = |object| judged(object, "validate", json!([["stall-with-seen"]]));
    std::thread::scope(|scope| {
        let spin = |index| judged(map(&format!("spins-{index}"), "spinner"), "mutate", json!([["spin"]]));
        (0..6).map(spin).for_each(|object| drop(scope.spawn(|| lab.create(object))));
        assert_contains(&refusal(&lab, &refused(map("a", "strict"))), "CREATE");
    });
    host.await_log("mutate/maps failed: admit-other-spinner cannot judge ConfigMap admit-other/spins-");
    lab.create(in_namespace(refused(map("admit-other", "strict")), "kube-system"));
    lab.create(refused(map("unlabelled", "neither")));
    let kept = lab.create(map("kept", "strict"));
    lab.patch(&kept, refused(json!({})));
    assert_contains(&lab.try_delete_with(&kept, "Background").unwrap_err().1, "DELETE");

    host.kill();
    lab.create(refused(map("unchecked", "strict")));
}

#[test]
fn a_request_that_is_no_review_or_is_too_large_is_refused() {
    let lab = lab("admit-requests");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let hook = webhook("own", puppet.kind(), json!({}));
    let puppet = puppet.edited(|manifest| manifest["webhooks"] = json!([hook]));
    let _host = lab.run(&[&puppet.file], &[SERVE]);
    let configuration =
        lab.await_present(&named("ValidatingWebhookConfiguration", &format!("{}.run.peapod.dev", puppet.name)));
    let client = WebhookClient::of(&configuration["webhooks"][0]["clientConfig"]);
    let path = format!("/validate/{}/own", puppet.name);
    let review = |object: Value| {
        let kind = json!({"group": format!("{}.test", puppet.name), "version": "v1", "kind": "Puppet"});
        json!({"request": {"uid": "1", "kind": kind, "operation": "CREATE", "object": object}}).to_string()
    };
    for (path, body, code, expected) in [
        (&*path, review(puppet.subject("a", json!([]))), 200, r#""allowed":true"#),
        (&path, review(json!({"metadata": 1})), 200, "its metadata is malformed"),
        (&path, review(json!([])), 400, "has no object"),
        (&path, "[".repeat(100_000), 400, "not a review"),
        (&path.replace("own", "other"), review(json!({})), 200, "has no webhook other"),
        ("/validate/absent/own", review(json!({})), 503, "has not loaded the plugin absent"),
        ("/", String::new(), 404, "POST to"),
    ] {
        let (status, answer) = client.post(path, body.len(), &body);
        assert_eq!(status, code, "{answer}");
        assert_contains(&answer, expected);
    }
    assert_eq!(client.post(&path, 9 << 20, "").0, 413);
    assert_contains(&client.post(&path, 1 << 20, "{").1, "incomplete");
}
