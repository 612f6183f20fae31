use peapod_sdk::{prelude::*, testing::Given};

use crate::reconcile;

#[test]
fn a_missing_config_map_waits_and_a_present_one_overrides_the_content() {
    let given = Given::spec(json!({"content": "inline", "contentFrom": "pages"}));
    assert_eq!(given.run(reconcile).outcome, waiting("ConfigMap pages does not exist yet"));

    let pages =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "pages"}, "data": {"a.html": "A"}});
    let planned = given.object(pages).run(reconcile);
    assert_eq!(planned.child(CONFIG_MAP, "test-site").unwrap()["data"], json!({"a.html": "A"}));
}

#[test]
fn the_site_is_ready_only_when_the_deployment_runs_its_current_spec() {
    let planned = Given::spec(json!({})).run(reconcile);
    let mut live = Value::from(planned.child(DEPLOYMENT, "test").unwrap().clone());
    live["metadata"]["generation"] = json!(2);
    let mut is_ready = |spec: Value, observed: u64| {
        live["status"] =
            json!({"observedGeneration": observed, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
        Given::spec(spec).child(&live).run(reconcile).condition("Ready").is_none()
    };
    assert!(is_ready(json!({}), 2));
    assert!(!is_ready(json!({}), 1));
    assert!(!is_ready(json!({"image": "newer"}), 2));
    assert!(!is_ready(json!({"replicas": 2}), 2));
}

#[test]
fn a_spec_that_does_not_fit_stalls_with_the_fields_path() {
    let outcome = Given::spec(json!({"ingress": {"host": 1}})).run(reconcile).outcome;
    assert_eq!(outcome, stalled("cannot use spec: ingress.host: invalid type: integer `1`, expected a string"));
}
