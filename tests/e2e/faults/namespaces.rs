//! Namespaces that are being deleted, and so refuse every new object.

use super::*;

fn held(object: Value) -> Value {
    with(object, json!({"metadata": {"finalizers": ["peapod.test/hold"]}}))
}

fn let_go(lab: &Lab, object: &Value) {
    lab.patch(object, json!({"metadata": {"finalizers": null}}));
}

/// Returns once admission knows of the deletion, which it learns from a cache.
fn terminate(lab: &Lab, namespace: &str) {
    lab.delete(&named("Namespace", namespace));
    let probe = in_namespace(named("Secret", "probe"), namespace);
    eventually("the namespace refuses objects", || matches!(lab.try_create(&probe), Err((403, _))));
}

#[test]
fn a_namespace_that_is_being_deleted_costs_few_refusals_and_no_warning_or_event() {
    const SUBJECTS: usize = 40;
    let Scene { lab, proxy, puppet, host } = &Scene::new("doomed", json!({"owns": [kind("ConfigMap")]}), PATIENT);
    let children = Vec::from_iter((0..SUBJECTS).map(|index| config_map(&format!("c{index}"), "1")));
    for child in &children {
        lab.create(puppet.subject(text(&child["metadata"]["name"]), json!([["ensure", child]])));
    }
    // A namespace loses nothing else until its Pods have gone, so the test can choose that the children go first.
    let pod = held(with(named("Pod", "last"), json!({"spec": {"containers": [{"name": "main", "image": "image"}]}})));
    eventually("the Pod has an account", || lab.try_create(&pod).is_ok());
    lab.requests();
    terminate(lab, &lab.name);

    proxy.forget();
    for child in &children {
        lab.try_delete(child);
    }
    let refused = || proxy.writes().iter().filter(|write| write.code == 403).count();
    eventually("a child is refused", || refused() > 0);
    lab.requests();
    let (refused, events) = (refused(), proxy.count(|call| call.resource == "events"));
    let warnings = host.messages("WARN");
    // Sixteen may be under way when the first answer comes, and a few probes follow.
    assert!(
        refused < SUBJECTS && events == 0 && warnings.is_empty(),
        "{refused} refusals, {events} Events and {} warnings, such as {:?}",
        warnings.len(),
        warnings.first()
    );
    let_go(lab, &pod);
}

#[test]
fn a_child_in_another_namespace_that_is_being_deleted_is_made_when_the_namespace_is_back() {
    let lab = Lab::new("doomed-neighbour");
    let puppet = Puppet::new(&lab, "p", json!({"owns": [roaming("ConfigMap")]}));
    let _host = lab.run_with(peapod(), &[&puppet.file], &[]);
    let namespace = named("Namespace", "doomed-elsewhere");
    lab.create(held(namespace.clone()));
    terminate(&lab, "doomed-elsewhere");

    let child = in_namespace(config_map("c", "1"), "doomed-elsewhere");
    let subject = lab.create(puppet.subject("s", json!([["ensure", child]])));
    assert_contains(&lab.await_reason(&subject, "Terminating"), "doomed-elsewhere");

    let_go(&lab, &namespace);
    lab.await_gone(&namespace);
    lab.create(namespace);
    lab.await_present(&child);
    lab.await_ready(&subject);
}
