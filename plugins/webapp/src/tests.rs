use peapod_sdk::{prelude::*, testing::Given};

use crate::{back_up, deploy, migrate};

fn app(version: &str) -> Given {
    Given::spec(json!({"image": "shop", "version": version, "migrate": ["migrate"], "backup": ["dump"]}))
}

fn migration(version: &str, condition: &str) -> Value {
    let planned = app(version).run(migrate).children.remove(0);
    merge(planned.into(), &json!({"status": {"conditions": [{"type": condition, "status": "True"}]}}))
}

#[test]
fn a_version_is_not_migrated_to_again_once_its_job_is_gone() {
    let finished = app("v1").child(migration("v1", "Complete")).run(migrate);
    let later = app("v1").note("migrated", &finished.journal["migrated"]).run(migrate);
    assert_eq!((later.outcome, later.children), (Ok(()), vec![]));
}

#[test]
fn a_running_migration_is_neither_cut_short_nor_joined_by_another() {
    let planned = app("v3").child(migration("v2", "Running")).run(migrate);
    assert_eq!(planned.outcome, waiting("Job test-migrate-v2 must finish first; if it never will, delete it"));
    assert_eq!((planned.children, planned.removed), (vec![], vec![]));
}

#[test]
fn deletion_waits_for_a_running_migration() {
    let planned = app("v2").note("image", "shop:v1").child(migration("v2", "Running")).run(back_up);
    assert!(planned.outcome.is_err() && planned.children.is_empty());
}

#[test]
fn a_migration_whose_job_vanished_runs_again_only_when_asked_to() {
    let seen = app("v1").child(migration("v1", "Running")).run(migrate).journal;
    let runs_again = |annotations: Value| {
        let subject = json!({"metadata": {"name": "test", "annotations": annotations}, "spec": {"image": "shop", "version": "v1", "migrate": ["m"]}});
        !Given::subject(subject).note("running v1", &seen["running v1"]).run(migrate).children.is_empty()
    };
    assert_eq!([json!({}), json!({"examples.peapod.dev/migrate-again": "1"})].map(runs_again), [false, true]);
}

#[test]
fn the_servers_probes_and_arguments_do_not_reach_a_job() {
    let overrides = json!({"containers": [{"name": "app", "args": ["serve"], "livenessProbe": {}}]});
    let planned =
        Given::spec(json!({"image": "shop", "version": "v1", "migrate": ["m"], "podOverride": overrides})).run(migrate);
    let container = &planned.children[0]["spec"]["template"]["spec"]["containers"][0];
    assert!(container["args"].is_null() && container["livenessProbe"].is_null());
}

#[test]
fn an_override_reaches_the_container() {
    let overrides = json!({"containers": [{"name": "app", "envFrom": [{"secretRef": {"name": "db"}}]}]});
    let planned = Given::spec(json!({"image": "shop", "version": "v1", "podOverride": overrides})).run(deploy);
    let container = &planned.child(DEPLOYMENT, "test").unwrap()["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        (&container["image"], &container["envFrom"]),
        (&json!("shop:v1"), &overrides["containers"][0]["envFrom"])
    );
}

#[test]
fn the_backup_uses_the_last_version_that_migrated_and_never_holds_a_namespace() {
    let given = app("broken").note("image", "shop:v1");
    assert_eq!(given.run(back_up).children[0]["spec"]["template"]["spec"]["containers"][0]["image"], "shop:v1");
    let going =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "deletionTimestamp": "now"}});
    assert_eq!(given.object(going).run(back_up).outcome, Ok(()));
}
