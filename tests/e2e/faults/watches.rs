//! Watches that lag, fall silent, break or expire.

use std::time::Duration;

use super::*;

#[test]
fn no_write_for_a_deleted_subject_reaches_its_successor() {
    let declared = json!({"owns": [kind("ConfigMap"), kind("ClusterRole")], "reads": [kind("Secret")]});
    let scene @ Scene { lab, proxy, puppet, host } = &Scene::new("successor", declared, PATIENT);
    let cases = [
        ("status", json!([["report"]])),
        ("journal", json!([["note", "key", "old"]])),
        ("finalizer", json!([["ensure", named("ClusterRole", "successor")]])),
        ("child", json!([["ensure", config_map("stale", "")]])),
    ];
    let old = cases.map(|(name, steps)| {
        let steps = [&[json!(["waiting-for", named("Secret", "go")])], &steps.as_array().unwrap()[..]].concat();
        let subject = lab.create(puppet.subject(name, steps.into()));
        lab.await_reason(&subject, "Waiting");
        (name, subject)
    });
    lab.requests();
    scene.steer("puppets", Flow::Held);
    proxy.disturb(|call| call.is("get puppets").then_some(Fault::Hold));
    let new = old.each_ref().map(|(name, subject)| {
        lab.delete(subject);
        lab.create(puppet.subject(name, json!([])))
    });
    let before = proxy.writes().len();
    lab.create(named("Secret", "go"));
    eventually("each has tried to write", || {
        proxy.writes()[before..].iter().filter(|write| write.code >= 400).count() >= 4
    });
    new.iter().for_each(|subject| assert_eq!(lab.get(subject), *subject, "{}", host.log()));

    proxy.heal();
    for subject in new.map(|subject| lab.await_ready(&subject)) {
        let metadata = &subject["metadata"];
        assert_eq!([&subject["status"]["seen"], &metadata["annotations"], &metadata["finalizers"]], [&Value::Null; 3]);
    }
    lab.await_gone(&named("ConfigMap", "stale"));
    assert_eq!(lab.get(&named("ClusterRole", "successor")), Value::Null);
}

#[test]
fn a_lagging_view_of_a_subject_prunes_nothing_that_it_now_wants() {
    let declared = json!({"for": kind("ServiceAccount"), "owns": [kind("ConfigMap")], "reads": [kind("Secret")], "amends": [kind("ServiceAccount")]});
    let lab = Lab::new("stale-prune");
    let (proxy, puppet, child) = (Proxy::start(&lab.cluster), Puppet::new(&lab, "p", declared), config_map("c", ""));
    proxy.intercept(&lab.file("kubeconfig"));
    let host = lab.run(&[&puppet.file], PATIENT);
    let direct = |steps| lab.patch(&named("ServiceAccount", "s"), steered(json!({}), steps));
    lab.create(steered(named("ServiceAccount", "s"), json!([["ensure", child]])));
    let child = lab.await_present(&child);
    // Its own amendment is no excuse for the rest of the difference.
    let stamp = with(named("ServiceAccount", "s"), json!({"metadata": {"labels": {"stamped": "yes"}}}));
    let subject = direct(json!([["amend", stamp], ["waiting-for", named("Secret", "go")]]));
    lab.await_event(&subject, "Waiting");

    proxy.steer(Flow::Held, |call| call.resource == "serviceaccounts");
    direct(json!([["ensure", config_map("c", "")], ["log", "wanted again"]]));
    lab.create(named("Secret", "go"));
    host.await_log("wanted again");
    assert_eq!(lab.get(&child), child);
}

#[test]
fn a_watch_a_list_or_a_write_that_falls_silent_is_noticed() {
    let scene @ Scene { lab, proxy, host, .. } = &Scene::new("silent", json!({"owns": [kind("ConfigMap")]}), IMPATIENT);
    let subject = scene.settled("s", json!([["ensure", config_map("c", "1")]]));
    proxy.catch("patch configmaps", Fault::Silence, || lab.direct(&subject, json!([["ensure", config_map("c", "2")]])));
    await_value(lab, "c", "2");
    host.await_log("no answer within 2s");

    // Every watch falls silent, whenever it was opened, until the host has given one up.
    proxy.catch("list configmaps", Fault::Silence, || {
        eventually("the watch is given up", || {
            proxy.steer(Flow::Held, |call| call.resource == "configmaps");
            host.log().contains("cannot watch v1 ConfigMap: the server has gone silent")
        });
        lab.patch(&named("ConfigMap", "c"), json!({"data": {"key": "drifted"}}));
    });
    await_value(lab, "c", "2");

    proxy.catch("watch puppets", Fault::Silence, || scene.steer("puppets", Flow::Cut));
    scene.settled("after", json!([]));
}

#[test]
fn what_changed_while_a_watch_was_cut_wakes_its_readers_whether_it_resumes_or_has_expired() {
    let declared = json!({"owns": [kind("ConfigMap")], "reads": [kind("Secret")]});
    let scene @ Scene { lab, proxy, .. } = &Scene::new("expired", declared, PATIENT);
    let input = named("Secret", "input");
    let subject = scene.settled("s", json!([["ensure", config_map("c", "1")]]));
    let reader = scene.settled("reader", json!([["select", kind("Secret"), null, ""], ["report"]]));
    for fault in [None, Some(Fault::Answer(410)), Some(Fault::Answer(500))] {
        lab.create(input.clone());
        lab.await_seen(&reader, json!([["input"]]));
        let lists = || proxy.calls(|call| call.is("list configmaps") && !call.query.contains("limit=1&")).len();
        let (listed, resumes, mut faults) = (lists(), fault.is_none(), [fault.clone(), fault]);
        ["configmaps", "secrets"].iter().for_each(|resource| scene.steer(resource, Flow::Held));
        [&named("ConfigMap", "c"), &input].iter().for_each(|object| lab.delete(object));
        proxy.disturb(move |call| faults[usize::from(call.is("watch secrets"))].take_if(|_| call.verb == "watch"));
        proxy.steer(Flow::Cut, |call| call.resource != "puppets");
        await_value(lab, "c", "1");
        lab.await_seen(&reader, json!([[]]));
        assert_eq!(lists() == listed, resumes);
        lab.await_ready(&subject);
    }
}

#[test]
fn a_watch_that_always_ends_at_once_is_retried_ever_more_slowly() {
    for (name, fault) in [("ends-empty", Fault::Empty), ("ends-expired", Fault::Answer(410))] {
        let scene @ Scene { proxy, .. } = &Scene::new(name, json!({}), PATIENT);
        proxy.disturb(move |call| call.is("watch puppets").then(|| fault.clone()));
        proxy.forget();
        scene.steer("puppets", Flow::Cut);
        let tries = eventually("it is retried", || {
            Some(proxy.calls(|call| call.verb == "watch")).filter(|tries| tries.len() > 2)
        });
        assert!(tries[2].at - tries[0].at > Duration::from_secs(1));
        proxy.heal();
        scene.settled("after", json!([]));
    }
}

#[test]
fn a_subject_that_changes_during_every_call_is_pruned_all_the_same() {
    let lab = std::sync::Arc::new(Lab::new("heartbeat"));
    let (puppet, beating) =
        (Puppet::new(&lab, "p", json!({"owns": [kind("ConfigMap")]})), std::sync::Arc::downgrade(&lab));
    let subject = puppet.subject("s", json!([["ensure", config_map("c", "")]]));
    let target = subject.clone();
    let heart = Server::start(move |_| {
        beating
            .upgrade()?
            .patch(&target, json!({"metadata": {"annotations": {"beat": fastrand::u64(..).to_string()}}}));
        reply("200 OK", "")
    });
    let _host = lab.run(&[&puppet.file], &["--allow-http", &heart.origin]);
    lab.await_ready(&lab.create(subject.clone()));
    lab.direct(&subject, json!([["http", "GET", heart.origin]]));
    lab.await_gone(&named("ConfigMap", "c"));
}
