use super::{await_phase, serve};
use crate::lab::*;

const PLUGINS: &[&str] = &["webapp", "pretend-kubelet"];

fn finish_job(lab: &Lab, job: &str, outcome: &str) {
    let pod = eventually("the Job has a Pod", || {
        lab.list(&kind("Pod")).into_iter().find(|pod| pod["metadata"]["labels"]["job-name"] == job)
    });
    lab.patch(&pod, json!({"metadata": {"annotations": {"pretend-kubelet.peapod.dev/outcome": outcome}}}));
}

/// The Jobs that the host has created, in order.
fn jobs_created(lab: &Lab) -> Vec<String> {
    let is_creation =
        |entry: &&Value| entry["objectRef"]["resource"] == "jobs" && entry["responseStatus"]["code"] == 201;
    lab.audit().iter().filter(is_creation).map(|entry| text(&entry["objectRef"]["name"]).to_owned()).collect()
}

#[test]
fn each_version_migrates_once_before_it_serves_and_a_revert_recovers() {
    let lab = Lab::new("webapp");
    let host = serve(&lab, PLUGINS);
    let app = named("WebApp", "shop");
    let serving = || {
        text(&lab.get(&named("Deployment", "shop"))["spec"]["template"]["spec"]["containers"][0]["image"])
            .rsplit(':')
            .next()
            .unwrap()
            .to_owned()
    };
    let go_to = |version: &str, phase: &str| {
        lab.patch(&app, json!({"spec": {"version": version}}));
        await_phase(&lab, &app, phase)
    };
    lab.apply_example("webapp");
    assert_eq!(await_phase(&lab, &app, "Ready")["status"]["version"], "v1");
    assert_eq!(lab.await_event(&app, "Deploying"), "Went from Migrating to Deploying");
    lab.await_gone(&named("Job", "shop-migrate-v1"));

    let migrating = go_to("v2-slow", "Migrating");
    assert_eq!(
        [condition(&migrating, "Migrated"), condition(&migrating, "Deployed")].map(|step| step["status"].clone()),
        ["False", "Unknown"]
    );
    drop(host);
    let _host = serve(&lab, PLUGINS);
    lab.requests();
    assert_eq!(serving(), "v1");
    finish_job(&lab, "shop-migrate-v2-slow", "succeeded");
    await_phase(&lab, &app, "Ready");
    assert_eq!(serving(), "v2-slow");

    let failed = go_to("v3-broken", "Failed");
    assert_contains(text(&condition(&failed, "Stalled")["message"]), "Job shop-migrate-v3-broken failed");
    assert_eq!(serving(), "v2-slow");
    go_to("v2-slow", "Ready");
    go_to("v3-broken", "Failed");
    assert_eq!(go_to("v1", "Ready")["status"]["version"], "v1");
    assert_eq!(jobs_created(&lab), ["shop-migrate-v1", "shop-migrate-v2-slow", "shop-migrate-v3-broken"]);
}

#[test]
fn deletion_waits_for_one_backup_and_leaves_nothing() {
    let lab = Lab::new("webapp-backup");
    let mut host = serve(&lab, PLUGINS);
    for (name, policy) in [("back", "Background"), ("fore", "Foreground")] {
        let app = lab.create(with(
            named("WebApp", name),
            json!({"spec": {"image": "slow", "version": "v1", "backup": ["dump"]}}),
        ));
        await_phase(&lab, &app, "Ready");
        lab.delete_with(&app, policy);
        await_phase(&lab, &app, "BackingUp");
        drop(host);
        host = serve(&lab, PLUGINS);
        finish_job(&lab, &format!("{name}-backup"), "succeeded");
    }
    for kind_name in ["WebApp", "Job", "Deployment", "Service", "Pod"] {
        eventually(&format!("no {kind_name} is left"), || lab.list(&kind(kind_name)).is_empty());
    }
    assert_eq!(jobs_created(&lab), ["back-backup", "fore-backup"]);

    await_phase(
        &lab,
        &lab.create(with(
            named("WebApp", "last"),
            json!({"spec": {"image": "slow", "version": "v1", "backup": ["dump"]}}),
        )),
        "Ready",
    );
    lab.delete(&named("Namespace", &lab.name));
    lab.await_gone(&named("Namespace", &lab.name));
}

#[test]
fn a_migration_whose_job_is_cleared_away_unseen_does_not_run_again() {
    let lab = Lab::new("webapp-ttl");
    let mut host = serve(&lab, PLUGINS);
    let spec = json!({"image": "shop", "version": "v1-slow", "migrate": ["migrate"]});
    let (app, job) =
        (lab.create(with(named("WebApp", "shop"), json!({"spec": spec}))), named("Job", "shop-migrate-v1-slow"));
    await_phase(&lab, &app, "Migrating");
    lab.await_that(&app, |live| live["metadata"]["annotations"].to_string().contains("running v1-slow"));
    host.stop();
    let _kubelet = serve(&lab, &["pretend-kubelet"]);
    lab.patch(&job, json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    finish_job(&lab, "shop-migrate-v1-slow", "succeeded");
    lab.await_gone(&job);

    let _host = serve(&lab, &["webapp"]);
    assert_contains(&lab.await_reason(&app, "Stalled"), "deleted before its outcome was known");
    assert_eq!(jobs_created(&lab), ["shop-migrate-v1-slow"]);
}
