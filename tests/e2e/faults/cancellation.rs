//! Subjects that are deleted or edited while their plan is being written.

use std::time::Duration;

use super::*;

const PLANNED: usize = 40;
/// The children that are made before one write is held.
const EARLY: usize = 5;
/// With the held write, and a few that may be under way.
const FEW: usize = EARLY + 5;

/// Its children are kept, so every write leaves a trace.
fn long_plan(value: &str) -> Vec<Value> {
    (0..PLANNED).map(|index| json!(["ensure", config_map(&format!("c{index}"), value), {"prune": "keep"}])).collect()
}

fn owner() -> Value {
    json!({"owns": [kind("ConfigMap")]})
}

/// Makes `change` in the midst of the subject's plan, and counts the children that there are in the end.
fn children_after(scene: &Scene, subject: Value, change: impl FnOnce(&Value)) -> usize {
    let Scene { lab, proxy, host, .. } = scene;
    let mut writes = 0;
    proxy.disturb(move |call| {
        writes += usize::from(call.is("patch configmaps"));
        (call.is("patch configmaps") && writes > EARLY).then_some(Fault::Hold)
    });
    lab.create(subject.clone());
    eventually("a write is held", || proxy.count(|call| call.is("patch configmaps")) > EARLY);
    change(&subject);

    // A watch delivers in order, so a host that knows of a later subject knows of the change.
    lab.create(json!({"apiVersion": subject["apiVersion"], "kind": subject["kind"], "metadata": {"name": "later"}}));
    eventually("the host has seen the change", || host.calls("later") > 0);
    proxy.heal();
    lab.requests();
    lab.list(&kind("ConfigMap")).iter().filter(|child| child["data"]["key"] == "planned").count()
}

#[track_caller]
fn assert_stopped(children: usize) {
    assert!(children <= FEW, "{children} of {PLANNED} children were made");
}

#[test]
fn a_plan_stops_when_its_subject_is_deleted_and_that_costs_no_request() {
    let scene @ Scene { lab, proxy, puppet, .. } = &Scene::new("stop-deleted", owner(), PATIENT);
    let subject = puppet.subject("s", long_plan("planned").into());
    assert_stopped(children_after(scene, subject, |subject| lab.delete(subject)));
    assert_eq!(proxy.count(|call| call.is("get puppets")), 0);
}

#[test]
fn a_plan_stops_when_its_subject_is_corrected() {
    let scene @ Scene { lab, puppet, .. } = &Scene::new("stop-corrected", owner(), PATIENT);
    let subject = puppet.subject("s", long_plan("planned").into());
    assert_stopped(children_after(scene, subject.clone(), |subject| lab.direct(subject, json!([]))));
    lab.await_ready(&subject);
}

/// The cache holds only a Secret's metadata, and it has no generation.
fn mirror(name: &str) -> (Scene, Value) {
    let scene = Scene::starting(Lab::new(name), with(owner(), json!({"for": kind("Secret")})), PATIENT);
    (scene, steered(secret("s", "mistaken"), long_plan("planned").into()))
}

#[test]
fn a_secrets_plan_stops_when_it_is_deleted() {
    let (scene, subject) = mirror("stop-secret-deleted");
    assert_stopped(children_after(&scene, subject, |subject| scene.lab.delete(subject)));
}

#[test]
fn a_secrets_plan_stops_when_it_is_corrected() {
    let (scene, subject) = mirror("stop-secret-corrected");
    let correction = steered(secret("s", "corrected"), json!([]));
    assert_stopped(children_after(&scene, subject, |subject| drop(scene.lab.patch(subject, correction))));
}

/// The subject's call sends a POST before it plans.
fn acting(name: &str) -> (Scene, Value) {
    let server = Server::start(|_| reply("200 OK", ""));
    let scene = Scene::new(name, owner(), &[PATIENT, &["--allow-http", &server.origin]].concat());
    let steps = [vec![json!(["http", "POST", server.origin])], long_plan("planned")].concat();
    let subject = scene.puppet.subject("s", steps.into());
    (scene, subject)
}

#[test]
fn the_plan_of_a_call_that_acted_outside_is_finished_despite_an_edit() {
    let (scene, subject) = acting("acted-edited");
    assert_eq!(children_after(&scene, subject, |subject| scene.lab.direct(subject, json!([]))), PLANNED);
}

#[test]
fn the_plan_of_a_call_that_acted_outside_stops_when_its_subject_is_deleted() {
    let (scene, subject) = acting("acted-deleted");
    assert_stopped(children_after(&scene, subject, |subject| scene.lab.delete(subject)));
}

#[test]
fn steady_edits_do_not_starve_the_end_of_a_long_plan() {
    let scene @ Scene { lab, proxy, .. } = &Scene::new("steady-edits", owner(), PATIENT);
    let subject = scene.settled("s", json!([]));
    proxy.disturb(|call| call.is("patch configmaps").then_some(Fault::Delay(Duration::from_millis(50))));
    let last = named("ConfigMap", &format!("c{}", PLANNED - 1));
    let mut edits = 0;
    // Each edit changes every child, so a reconcile that stops early brings the end no nearer.
    eventually("the last child is made", || {
        edits += 1;
        lab.direct(&subject, long_plan(&edits.to_string()).into());
        !lab.get(&last).is_null()
    });
}
