//! What needs no cluster: round trips, refusals in fixtures, and manifests that are refused.

use std::fs;

use super::*;

fn puppet(folder: &tempfile::TempDir, v2: Value) -> Puppet {
    let puppet = Puppet::at(folder.path(), "offline".into(), json!({}));
    puppet.with_versions("1", &[("v1", texts(&["owner", "legacy"])), ("v2", v2)])
}

fn test(puppet: &Puppet) -> std::process::Command {
    let mut test = peapod();
    test.arg("test").arg(puppet.file.parent().unwrap()).arg("--plugin").arg(&puppet.file);
    test
}

#[test]
fn round_trips_need_no_fixture_and_find_a_forgotten_field_and_a_narrower_schema() {
    let folder = tempfile::tempdir().unwrap();
    let good = puppet(&folder, texts(&["lead", "legacy", "class"])).converting(&[("owner", "lead")]);
    assert_contains(&succeed(&mut test(&good)), "round trips of puppets.offline.test\n\n1 passed");

    let forgetful = puppet(&folder, texts(&["lead"])).converting(&[("owner", "lead")]);
    assert_contains(
        &differ(&mut test(&forgetful)),
        "this offline.test/v1 Puppet would lose spec.legacy on the way to v2",
    );
    let forgetful = forgetful.edited(|manifest| manifest["hubs"][0]["lossy"] = json!(["spec.legacy"]));
    let forgetful = forgetful.converting(&[("owner", "lead")]);
    succeed(&mut test(&forgetful));

    let narrow = with(texts(&["lead", "legacy"]), json!({"lead": {"maxLength": 2}}));
    let narrow = puppet(&folder, narrow).converting(&[("owner", "lead")]);
    assert_contains(&differ(&mut test(&narrow)), "would be invalid in offline.test/v2: spec.lead must be at most 2");
}

#[test]
fn a_refusal_fails_a_fixture_that_does_not_expect_it_and_a_stored_subject_is_not_judged() {
    let folder = tempfile::tempdir().unwrap();
    let puppet = Puppet::at(folder.path(), "offline".into(), json!({}));
    let hook = json!({"name": "own", "for": puppet.kind(), "validate": true});
    let puppet = puppet.edited(|manifest| manifest["webhooks"] = json!([hook]));
    let subject = judged(puppet.subject("a", json!([])), "validate", json!([["stalled", "it cannot change"]]));
    let write = |subject: &Value, expect: Value| {
        let fixture = json!({"format": 1, "subject": subject, "expect": expect});
        fs::write(folder.path().join("a.fixture.json"), fixture.to_string()).unwrap();
    };
    write(&subject, json!({"outcome": "done"}));
    assert_contains(&differ(&mut test(&puppet)), "cannot write Puppet default/a: spec: it cannot change");
    write(&subject, json!({"refused": ["spec: it cannot change"], "gone": true}));
    succeed(&mut test(&puppet));
    let stored = with(subject, json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}}));
    write(&stored, json!({"refused": [], "outcome": "done"}));
    succeed(&mut test(&puppet));
}

#[test]
fn a_manifest_that_could_wedge_a_cluster_or_names_no_version_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let hook = |kind: Value| json!({"webhooks": [{"name": "a", "for": kind, "validate": true}]});
    let v3 = json!({"apiVersion": "offline.test/v3", "kind": "Puppet"});
    for (change, expected) in [
        (hook(kind("Lease")), "could lock the cluster up"),
        (hook(kind("Plugin")), "could lock the cluster up"),
        (hook(json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"})), "could lock"),
        (hook(json!({"apiVersion": "v1", "kind": "*"})), "is not a kind"),
        (hook(with(kind("Pod"), json!({"resource": "*"}))), "is not a resource"),
        (hook(v3.clone()), "its CRD has no offline.test/v3 Puppet"),
        (json!({"webhooks": [{"name": "a", "for": kind("Pod")}]}), "nothing would be called"),
        (json!({"hubs": [v3]}), "has no version v3"),
        (json!({"hubs": [kind("Pod")]}), "must be the one hub of a kind"),
    ] {
        let puppet = puppet(&folder, texts(&[])).edited(|manifest| *manifest = with(manifest.clone(), change));
        assert_contains(&fail(peapod().arg("inspect").arg(&puppet.file), 1), expected);
    }
}
