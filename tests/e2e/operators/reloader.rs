use super::serve;
use crate::lab::*;

#[test]
fn a_deployment_restarts_when_a_source_changes_but_not_on_first_sight() {
    let lab = Lab::new("reloader");
    lab.apply_example("reloader");
    let (deployment, source) = (named("Deployment", "api"), named("ConfigMap", "api"));
    let mut bystander = workload("Deployment", "bystander");
    bystander["spec"]["template"]["spec"] = lab.get(&deployment)["spec"]["template"]["spec"].clone();
    let bystander = lab.create(bystander);
    let revision =
        |live: &Value| live["spec"]["template"]["metadata"]["annotations"]["reloader.peapod.dev/revision"].clone();
    let restarts = |change: &dyn Fn() -> Value| {
        let before = revision(&lab.get(&deployment));
        change();
        lab.await_that(&deployment, |live| revision(live) != before);
    };

    let mut host = serve(&lab, &["reloader"]);
    lab.await_that(&deployment, |live| {
        live["metadata"]["annotations"]["reloader.plugins.peapod.dev/deployment"].is_string()
    });
    assert_eq!(lab.writes(|| drop(lab.patch(&source, json!({"metadata": {"labels": {"only": "metadata"}}})))), NOTHING);
    assert!(revision(&lab.get(&deployment)).is_null());

    restarts(&|| lab.patch(&source, json!({"data": {"LOG_LEVEL": "debug"}})));
    restarts(&|| lab.create(secret("api", "one")));
    host.stop();
    let before = revision(&lab.get(&deployment));
    lab.patch(&secret("api", ""), secret("api", "two"));
    let mut host = serve(&lab, &["reloader"]);
    let after = revision(&lab.await_that(&deployment, |live| revision(live) != before));

    host.stop();
    let host = serve(&lab, &["reloader"]);
    host.await_log("done");
    lab.requests();
    assert_eq!((revision(&lab.get(&deployment)), &lab.get(&bystander)["spec"]), (after, &bystander["spec"]));
}
