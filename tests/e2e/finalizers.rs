//! Subjects that go: deleted, no longer matching, or left by their plugin.

use crate::lab::*;

fn finalizers(object: &Value) -> &Value {
    &object["metadata"]["finalizers"]
}

#[test]
fn deletion_leaves_only_what_was_kept_in_the_background_and_the_foreground() {
    let lab = Lab::new("cascade");
    lab.create(named("Namespace", "cascade-far"));
    let declared =
        json!({"owns": [roaming("ConfigMap"), kind("ClusterRole")], "amends": [kind("Secret")], "finalizer": true});
    let puppet = Puppet::new(&lab, "p", declared);
    let mut host = lab.run_with(peapod(), &[&puppet.file], &[]);
    for policy in ["Background", "Foreground"] {
        let name = |part: &str| format!("cascade-{}-{part}", policy.to_lowercase());
        let [plain, kept, late, made, go] =
            ["plain", "kept", "late", "made", "go"].map(|part| named("ConfigMap", &name(part)));
        let (far, global) =
            (in_namespace(named("ConfigMap", &name("far")), "cascade-far"), named("ClusterRole", &name("global")));
        let amended = lab.create(named("Secret", &name("amended")));
        let steps = json!([
            ["ensure", plain], ["ensure", kept, {"prune": "keep"}], ["ensure", late, {"prune": "after-finalize"}],
            ["ensure", far], ["ensure", global], ["amend", secret(&name("amended"), "ours")],
        ]);
        let finalize = json!({"spec": {"finalize": [["ensure", made], ["waiting-for", go]]}});
        let subject = lab.await_ready(&lab.create(with(puppet.subject(&name("s"), steps.clone()), finalize)));
        assert_eq!(finalizers(&subject), &json!(["cascade-p.plugins.peapod.dev/main"]));

        lab.direct(&subject, steps.as_array().unwrap().iter().filter(|step| step[1] != late).cloned().collect());
        lab.await_ready(&subject);
        lab.delete_with(&subject, policy);
        lab.await_present(&made);
        if policy == "Foreground" {
            lab.await_gone(&plain);
        }
        host.stop();
        assert!(
            [&late, &made, &far, &global, &subject].iter().all(|object| !lab.get(object).is_null()),
            "finalize is not done yet"
        );
        assert!(lab.get(&amended)["data"].is_object());

        lab.create(go);
        host = lab.run_with(peapod(), &[&puppet.file], &[]);
        [&subject, &plain, &late, &made, &far, &global].iter().for_each(|object| lab.await_gone(object));
        assert!(!lab.get(&kept).is_null() && lab.get(&amended)["data"].is_null());
    }
}

#[test]
fn the_host_holds_a_finalizer_only_where_it_must_clean_up_and_needs_no_call_for_that() {
    let lab = Lab::new("host-holds");
    let (puppet, host) = lab.start(json!({"owns": [kind("ConfigMap"), kind("ClusterRole")]}));
    let (plain, global) = (named("ConfigMap", "plain"), named("ClusterRole", "host-holds"));
    let subject = lab.await_ready(
        &lab.create(with(puppet.subject("s", json!([["ensure", plain]])), json!({"spec": {"finalize": [["crash"]]}}))),
    );
    assert!(finalizers(&subject).is_null());
    let writes = lab.writes(|| {
        lab.direct(&subject, json!([["ensure", plain], ["ensure", global]]));
        lab.await_ready(&subject);
    });
    assert_eq!(writes, ["patch puppets", "patch clusterroles", "update puppets/status"]);

    lab.delete_with(&subject, "Orphan");
    [&subject, &global].iter().for_each(|object| lab.await_gone(object));
    assert!(!lab.get(&plain).is_null(), "an orphan stays");
    assert_eq!(host.messages("WARN"), NOTHING);
}

#[test]
fn the_finalizer_is_stored_first_and_spares_the_users_own_apply() {
    let lab = Lab::new("hold-first");
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")], "finalizer": true}));
    lab.await_ready(&lab.create(puppet.subject("warm-up", json!([]))));
    let subject = with(
        puppet.subject("s", json!([["ensure", named("ConfigMap", "c")]])),
        json!({"metadata": {"finalizers": ["example.com/theirs"]}}),
    );
    std::fs::write(lab.file("subject.json"), subject.to_string()).unwrap();
    let apply = || drop(succeed(lab.kubectl(&["apply", "--server-side", "-f"]).arg(lab.file("subject.json"))));
    let writes = lab.writes(|| {
        apply();
        lab.await_ready(&subject);
        apply();
    });
    assert_eq!(writes, ["patch puppets", "patch configmaps", "update puppets/status"]);
    lab.delete(&subject);
    lab.await_that(&subject, |live| finalizers(live) == &json!(["example.com/theirs"]));
}

#[test]
fn a_subject_that_stops_matching_is_finalized_and_one_that_never_matched_is_not_even_read() {
    let lab = Lab::new("unmatch");
    let subjects = with(kind("Secret"), json!({"labels": "tier in (a, b)", "annotations": ["puppet/steps"]}));
    let (_puppet, host) = lab.start(json!({"for": subjects, "owns": [kind("ConfigMap")], "finalizer": true}));
    let (child, farewell) = (named("ConfigMap", "child"), named("ConfigMap", "farewell"));
    let scripts = json!({"puppet/steps": json!([["ensure", child]]).to_string(), "puppet/finalize": json!([["ensure", farewell, {"prune": "keep"}]]).to_string()});
    let candidate = |name: &str, tier: &str, annotations: &Value| {
        lab.create(with(
            named("Secret", name),
            json!({"metadata": {"labels": {"tier": tier}, "annotations": annotations}}),
        ))
    };
    let bystanders = [candidate("other-tier", "c", &scripts), candidate("unannotated", "a", &json!({}))];
    let subject = candidate("chosen", "a", &scripts);
    lab.await_present(&child);

    lab.patch(&subject, json!({"metadata": {"labels": {"tier": "c"}}}));
    lab.await_that(&subject, |live| finalizers(live).is_null());
    assert!(lab.get(&child).is_null() && !lab.get(&farewell).is_null());
    lab.patch(&subject, json!({"metadata": {"labels": {"tier": "b"}}}));
    lab.await_present(&child);
    for bystander in bystanders {
        let name = text(&bystander["metadata"]["name"]);
        assert!(host.calls(name) == 0 && lab.audit().iter().all(|entry| entry["objectRef"]["name"] != name));
    }
}

#[test]
fn release_lifts_one_plugins_finalizers_and_deletes_nothing() {
    let lab = Lab::new("lift");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("ConfigMap")], "finalizer": true}));
    let child = named("ConfigMap", "child");
    let others = json!({"metadata": {"finalizers": ["lift-p-2.plugins.peapod.dev/main"]}});
    let living = lab.await_ready(&lab.create(with(
        puppet.subject("living", json!([["ensure", child, {"prune": "after-finalize"}]])),
        others.clone(),
    )));
    let going = lab.await_ready(&lab.create(puppet.subject("going", json!([]))));
    host.stop();
    lab.delete(&going);

    let release = |flags: &[&str]| {
        succeed(peapod().args(["release", "lift-p"]).args(flags).env("KUBECONFIG", lab.file("kubeconfig")))
    };
    assert_eq!(
        release(&["--dry-run", "-n", "lift"]),
        "would release Puppet lift/going, which was being deleted\nwould release Puppet lift/living\n"
    );
    assert_eq!(lab.get(&living), living);
    assert_eq!(release(&[]).lines().count(), 2);
    assert_eq!(finalizers(&lab.get(&living)), finalizers(&others));
    assert!(lab.get(&going).is_null() && !lab.get(&child).is_null());
    assert_eq!(release(&["-n", "lift"]), "lift-p holds no finalizers\n");
}
