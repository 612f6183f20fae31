use super::{await_phase, serve_with};
use crate::lab::*;

#[test]
fn a_tenant_drives_webapps_rolls_their_readiness_up_and_keeps_its_namespace() {
    let lab = Lab::new("tenant");
    // Apart, so that these two stay out of other tests' namespaces.
    let _apps = serve_with(&lab, &["webapp", "pretend-kubelet"], &["--namespace", "payments"]);
    let mut host = serve_with(&lab, &["tenant"], &[]);
    let (tenant, inside) = (named("Tenant", "payments"), |kind, name| in_namespace(named(kind, name), "payments"));
    lab.apply_example("tenant");
    assert_eq!(await_phase(&lab, &tenant, "Active")["status"]["apps"], "1/1");
    assert_eq!(lab.get(&inside("WebApp", "ledger"))["status"]["phase"], "Ready");
    assert_eq!(lab.get(&inside("ResourceQuota", "tenant"))["spec"]["hard"], json!({"pods": "20"}));

    host.stop();
    lab.patch(
        &tenant,
        json!({"spec": {"apps": {"bad": {"image": "broken", "version": "v1", "migrate": ["migrate"]}}}}),
    );
    let _host = serve_with(&lab, &["tenant"], &[]);
    let degraded = await_phase(&lab, &tenant, "Degraded");
    assert_eq!(degraded["status"]["apps"], "1/2");
    assert_contains(text(&condition(&degraded, "Ready")["message"]), "WebApp bad failed: Job bad-migrate-v1 failed");
    lab.patch(&tenant, json!({"spec": {"apps": {"bad": null}}}));
    lab.await_ready(&tenant);
    lab.await_gone(&inside("WebApp", "bad"));

    let squatter = lab.create(with(named("Tenant", &lab.name), json!({"spec": {"deleteNamespace": true}})));
    lab.await_reason(&squatter, "NotOwned");
    assert!(lab.list(&kind("ResourceQuota")).is_empty());
    let passing = lab
        .await_ready(&lab.create(with(named("Tenant", "tenant-passing"), json!({"spec": {"deleteNamespace": true}}))));

    [&tenant, &squatter, &passing].iter().for_each(|subject| lab.delete(subject));
    [inside("WebApp", "ledger"), inside("ResourceQuota", "tenant"), named("Namespace", "tenant-passing")]
        .iter()
        .for_each(|object| lab.await_gone(object));
    for kept in ["payments", &lab.name] {
        assert_eq!(lab.get(&named("Namespace", kept))["status"]["phase"], "Active");
    }
}
