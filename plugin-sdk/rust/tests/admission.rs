//! What a webhook's functions see, and what becomes of their answers.

use std::time::{Duration, UNIX_EPOCH};

use peapod_sdk::{prelude::*, testing::Given};

#[derive(Serialize, Deserialize)]
struct Site {
    port: u16,
    #[serde(default)]
    private: bool,
    tls: Option<bool>,
}

fn fixed_port(admission: &Admission<Site>) -> Result {
    if admission.old_spec.as_ref().is_some_and(|old| old.port != admission.spec.port) {
        admission.refuse("spec.port", "it cannot change");
    }
    Ok(())
}

fn secure(admission: &mut Admission<Site>) -> Result {
    admission.spec.tls = Some(true);
    admission.object.set_label("by", &admission.user.username);
    admission.object.set_annotation("note", "secured");
    Ok(())
}

#[test]
fn errors_and_warnings_are_collected_and_an_early_end_refuses() {
    let admitted = Given::spec(json!({})).validate(|admission: &Admission| {
        admission.refuse("spec.a", "first");
        admission.warn("careful");
        admission.refuse("", "second");
        retry("third")
    });
    assert_eq!(admitted.errors, ["spec.a: first", "second", "third"]);
    assert_eq!(admitted.warnings, ["careful"]);
}

#[test]
fn an_old_object_that_does_not_fit_can_be_repaired() {
    let given = Given::spec(json!({"port": 80}));
    assert_eq!(
        given.clone().old_spec(json!({"port": 81})).validate(fixed_port).errors,
        ["spec.port: it cannot change"]
    );
    assert!(given.old_spec(json!({"port": "http"})).validate(fixed_port).errors.is_empty());
}

#[test]
fn a_new_object_that_does_not_fit_is_not_mutated_and_is_refused() {
    let given = Given::spec(json!({"port": "http"}));
    let mutated = given.mutate(secure);
    assert!(mutated.errors.is_empty() && mutated.object.label("by").is_none());
    let expected = r#"cannot use spec: port: invalid type: string "http", expected u16"#;
    assert_eq!(given.validate(fixed_port).errors, [expected]);
}

#[test]
fn mutate_keeps_unknown_fields_and_adds_no_defaults() {
    let object = Given::spec(json!({"port": 80, "unknown": [1]})).user("ada", &[]).mutate(secure).object;
    assert_eq!(object["spec"], json!({"port": 80, "unknown": [1], "tls": true}));
    assert_eq!((object.label("by"), object.annotation("note")), (Some("ada"), Some("secured")));
}

#[test]
fn a_kind_with_no_spec_is_edited_as_json_and_gains_none() {
    let mutated = Given::subject(json!({"kind": "ConfigMap"})).mutate(|admission: &mut Admission| {
        admission.object["data"]["seen"] = json!("yes");
        Ok(())
    });
    assert_eq!(*mutated.object, json!({"kind": "ConfigMap", "data": {"seen": "yes"}}));
}

#[test]
fn a_function_sees_the_request_and_the_cluster() {
    let pod = |name, namespace| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}});
    let given = Given::spec(json!({})).deletion().dry_run().user("ada", &["dev"]).settings(json!({"a": 1}));
    let then = UNIX_EPOCH + Duration::from_secs(5);
    let given = given.object(pod("near", "default")).object(pod("far", "other")).unserved(INGRESS).now(then);
    let admitted = given.validate(|admission: &Admission| {
        assert_eq!((admission.operation, admission.dry_run, admission.now()), (Operation::Delete, true, then));
        assert_eq!(admission.user.groups, ["dev"]);
        assert_eq!(admission.old_object.as_ref(), Some(&admission.object));
        assert!(admission.get(POD, "far").is_none() && admission.get_in("other", POD, "far").is_some());
        assert_eq!(admission.select(POD, &Selector::all())?.len(), 1);
        assert_eq!(admission.select_in("*", POD, &Selector::all())?.len(), 2);
        assert!(!admission.served(INGRESS));
        admission.log(Level::Info, admission.settings::<Value>()?.to_string());
        Ok(())
    });
    assert_eq!(admitted.log, [(Level::Info, r#"{"a":1}"#.to_owned())]);
}
