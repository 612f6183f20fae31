//! Following the host's advice loses no data.

use super::*;

/// The refusal of a changed plan, which must advise neither a deletion nor `recreate`.
fn refusal(lab: &Lab, subject: &Value, changed: &Value) -> String {
    lab.direct(subject, json!([["ensure", changed]]));
    let message = lab.await_reason(subject, "Rejected");
    assert!(!message.contains("delete it") && !message.contains("recreate"), "{message}");
    message
}

#[test]
fn a_claim_that_was_enlarged_is_to_be_planned_at_its_new_size() {
    let lab = Lab::new("enlarged");
    let (puppet, _host) = lab.start(json!({"owns": [kind("PersistentVolumeClaim")]}));
    let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": lab.name}});
    lab.create(with(class, json!({"provisioner": "none.test/none", "allowVolumeExpansion": true})));
    let size = |size: &str| json!({"resources": {"requests": {"storage": size}}});
    let claim = |spec: Value| {
        let usual = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": lab.name});
        with(named("PersistentVolumeClaim", "data"), json!({"spec": with(usual, spec)}))
    };
    let (planned, enlarged) = (claim(size("1Gi")), claim(size("2Gi")));
    let subject = making(&lab, &puppet, &planned, json!({}));
    // The volume controller sets the phase back at its next round.
    eventually("the claim is enlarged", || {
        lab.patch_status(&planned, json!({"phase": "Bound", "capacity": {"storage": "1Gi"}}));
        lab.try_patch(&planned, json!({"spec": size("2Gi")}))
    });
    assert_contains(
        &refusal(&lab, &subject, &planned),
        "it has a size of 2Gi, and a claim cannot shrink: plan at least",
    );
    replan(&lab, &subject, &enlarged, json!({}));
    let moved = with(enlarged, json!({"spec": {"accessModes": ["ReadWriteMany"]}}));
    assert_contains(&refusal(&lab, &subject, &moved), "it may hold data");
}

#[test]
fn a_stateful_set_is_to_be_deleted_without_its_pods_and_claims() {
    let lab = Lab::new("orphaned");
    let (puppet, _host) = lab.start(json!({"owns": [kind("StatefulSet")]}));
    let storage = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let spec = json!({
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": storage}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
    });
    let database = with(workload("StatefulSet", "db"), json!({"spec": spec}));
    let subject = making(&lab, &puppet, &database, json!({}));
    let data =
        [named("Pod", "db-0"), named("PersistentVolumeClaim", "data-db-0")].map(|object| lab.await_present(&object));

    let renamed = json!({"volumeClaimTemplates": [{"metadata": {"name": "other"}, "spec": storage}]});
    assert_contains(&refusal(&lab, &subject, &with(database.clone(), json!({"spec": renamed}))), "it may hold data");
    let message =
        refusal(&lab, &subject, &with(database.clone(), json!({"spec": {"podManagementPolicy": "Parallel"}})));
    let command = message.split_once("`kubectl ").unwrap().1.split_once('`').unwrap().0;
    succeed(&mut lab.kubectl(&Vec::from_iter(command.split(' '))));
    lab.await_ready(&subject);
    assert_eq!(lab.get(&database)["spec"]["podManagementPolicy"], "Parallel");
    for object in data {
        let live = lab.get(&object);
        assert_eq!((uid(&live), &live["metadata"]["deletionTimestamp"]), (uid(&object), &Value::Null));
    }
}

#[test]
fn nothing_that_may_hold_data_or_is_someone_elses_is_to_be_deleted() {
    let lab = Lab::new("precious");
    let fixed = json!({"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]});
    let custom = custom_kind(&lab, json!({"type": "object", "properties": {"engine": fixed}}));
    let owns = json!([custom.kind(), kind("Secret"), kind("ConfigMap")]);
    let puppet = Puppet::new(&lab, "p", json!({"owns": owns, "amends": [kind("Deployment")]}));
    let _host = lab.run(&[&custom.file, &puppet.file], &[]);
    let database = with(custom.kind(), json!({"metadata": {"name": "db"}, "spec": {"engine": "a"}}));
    let cases = [
        (database, json!({}), json!({"spec": {"engine": "b"}})),
        (secret("key", "1"), json!({"immutable": true}), json!({"stringData": {"key": "2"}})),
        (config_map("mixed", "1"), json!({"immutable": true, "data": {"theirs": "1"}}), json!({"data": {"key": "2"}})),
    ];
    for (child, theirs, change) in cases {
        let subject = making(&lab, &puppet, &child, json!({}));
        lab.patch(&child, theirs);
        assert_contains(&refusal(&lab, &subject, &with(child, change)), "it may hold data");
    }

    lab.create(workload("Deployment", "theirs"));
    let labels = json!({"matchLabels": {"app": "other"}});
    let amendment = with(named("Deployment", "theirs"), json!({"spec": {"selector": labels}}));
    let amender = lab.create(puppet.subject("amender", json!([["amend", amendment, {"force": true}]])));
    let stranger = lab.create(puppet.subject("stranger", json!([["ensure", lab.create(secret("theirs", "1"))]])));
    for message in [lab.await_reason(&amender, "Rejected"), lab.await_reason(&stranger, "NotOwned")] {
        assert!(!message.contains("delete"), "{message}");
    }
}
