//! What the host costs the API server, counted in its audit log.

use crate::lab::*;

#[test]
fn a_new_subject_costs_three_writes_a_converged_one_none_and_a_childs_status_no_apply() {
    let lab = Lab::new("cost");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("ConfigMap"), kind("Deployment")]}));
    lab.await_ready(&lab.create(puppet.subject("warm-up", json!([]))));
    let deployment = workload("Deployment", "web");
    let subject = puppet.subject("s", json!([["ensure", config_map("c", "1")], ["ensure", deployment]]));

    let creating = lab.cost(|| {
        lab.await_ready(&lab.create(subject.clone()));
        lab.await_that(&deployment, |live| live["status"]["observedGeneration"].is_number());
    });
    assert_eq!(creating, ["patch configmaps", "patch deployments", "update puppets/status"]);

    let wake_by = |change: &dyn Fn() -> Value| {
        lab.cost(|| {
            let calls = host.calls("s");
            change();
            eventually("the plugin is called", || host.calls("s") > calls);
        })
    };
    assert_eq!(wake_by(&|| lab.patch(&subject, json!({"metadata": {"labels": {"touched": "yes"}}}))), NOTHING);
    assert_eq!(wake_by(&|| lab.patch_status(&deployment, json!({"observedGeneration": 0}))), NOTHING);

    assert!(host.stop().success());
    let restarting = lab.writes(|| {
        let host = lab.run(&[&puppet.file], &[]);
        eventually("the plugin is called", || host.calls("s") > 0);
        lab.requests();
    });
    assert_eq!(restarting, NOTHING);
}

#[test]
fn values_that_the_server_normalises_cost_one_write_and_a_restart_changes_nothing() {
    let lab = Lab::new("normalised");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("Deployment")]}));
    lab.await_ready(&lab.create(puppet.subject("warm-up", json!([]))));
    let mut deployment = workload("Deployment", "web");
    deployment["spec"]["template"]["spec"]["containers"][0] = json!({
        "name": "main",
        "image": "image",
        "env": [{"name": "EMPTY", "value": ""}],
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": "1000m", "memory": "1024Mi"}},
    });
    let subject = puppet.subject("s", json!([["ensure", deployment], ["event", "Planned", "once"]]));
    let creating = lab.writes(|| {
        lab.await_ready(&lab.create(subject.clone()));
        lab.await_that(&deployment, |live| live["status"]["replicas"] == 1);
    });
    assert_eq!(creating, ["patch deployments", "update puppets/status", "create events"]);

    host.stop();
    let versions = || {
        [lab.get(&subject), lab.get(&deployment), lab.events(&subject, "Planned").remove(0)]
            .map(|object| version(&object))
    };
    let before = versions();
    let host = lab.run(&[&puppet.file], &[]);
    eventually("the plugin is called", || host.calls("s") > 0);
    lab.requests();
    assert_eq!(versions(), before);
}

#[test]
fn drift_while_the_host_was_down_is_undone() {
    let lab = Lab::new("downtime");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("ConfigMap"), kind("Service")]}));
    let service = with(named("Service", "web"), json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}));
    lab.await_ready(&lab.create(puppet.subject("s", json!([["ensure", config_map("c", "")], ["ensure", service]]))));
    host.stop();
    lab.patch(&config_map("c", ""), json!({"data": null}));
    lab.patch(&service, json!({"spec": {"selector": {"extra": "label"}}}));

    let _host = lab.run(&[&puppet.file], &[]);
    lab.await_that(&config_map("c", ""), |live| live["data"]["key"] == "");
    lab.await_that(&service, |live| live["spec"]["selector"] == service["spec"]["selector"]);
}

#[test]
fn ten_plugins_hold_as_many_watches_as_one() {
    let watches = |name: &str, count: usize| {
        let lab = Lab::new(name);
        let declared = json!({"owns": [kind("ConfigMap"), kind("Secret")], "reads": [kind("ConfigMap")]});
        let puppets: Vec<Puppet> =
            (0..count).map(|index| Puppet::new(&lab, &index.to_string(), declared.clone())).collect();
        let _host = lab.run(&puppets.iter().map(|puppet| puppet.file.as_path()).collect::<Vec<_>>(), &[]);
        for Puppet { name, .. } in &puppets {
            let steps = json!([
                ["get", config_map("input", "")],
                ["ensure", config_map(name, "1")],
                ["ensure", secret(name, "1")]
            ]);
            lab.await_ready(
                &lab.create(puppets.iter().find(|puppet| puppet.name == *name).unwrap().subject("s", steps)),
            );
        }
        lab.requests();
        ["configmaps", "secrets"].map(|resource| lab.open_watches(resource))
    };
    assert_eq!(watches("watch-one", 1), [2, 1]);
    assert_eq!(watches("watch-ten", 10), [2, 1]);
}

#[test]
fn a_loop_through_another_controller_is_slowed_too() {
    let lab = Lab::new("ping-pong");
    let [ping, pong] = ["ping", "pong"].map(|name| Puppet::new(&lab, name, json!({})));
    let ping = ping.edited(|manifest| manifest["controllers"][0]["reads"] = json!([pong.kind()]));
    let pong = pong.edited(|manifest| manifest["controllers"][0]["reads"] = json!([ping.kind()]));
    let _host = lab.run(&[&ping.file, &pong.file], &[]);
    for (own, other) in [(&ping, &pong), (&pong, &ping)] {
        lab.create(own.subject("s", json!([["get", other.subject("s", json!([]))], ["random", 8], ["report"]])));
    }
    lab.await_event(&ping.subject("s", json!([])), "NeverSettles");
    assert!(lab.requests().len() < 400);
}

#[test]
fn a_subject_that_never_settles_is_slowed_and_told_why() {
    let lab = Lab::new("restless");
    let (puppet, _host) = lab.start(json!({}));
    let subject = lab.create(puppet.subject("s", json!([["random", 8], ["report"]])));
    assert_contains(&lab.await_event(&subject, "NeverSettles"), "updated the status of Puppet restless/s");
    assert!(lab.requests().len() < 50);
}

#[test]
fn after_a_restart_what_changed_meanwhile_goes_ahead_of_the_backlog() {
    let lab = Lab::new("backlog");
    let (puppet, mut host) = lab.start(json!({}));
    let subjects = Vec::from_iter((100..200).map(|index| lab.create(puppet.subject(&format!("s{index}"), json!([])))));
    subjects.iter().for_each(|subject| drop(lab.await_ready(subject)));
    assert!(host.stop().success());
    lab.replace_steps(&subjects[99], json!([["now"]]));
    lab.create(puppet.subject("unseen", json!([])));

    let host = lab.run(&[&puppet.file], &[]);
    eventually("the backlog is gone", || ["s198", "s199", "unseen"].iter().all(|name| host.calls(name) > 0));
    let calls = Vec::from_iter(host.lines().into_iter().filter(|line| text(&line["message"]).starts_with("steps saw")));
    let place = |name| calls.iter().position(|call| text(&call["span"]["subject"]).ends_with(name)).unwrap();
    assert!(place("/s199").max(place("/unseen")) < place("/s198"));
}

/// Every count of requests rests on this.
#[test]
fn the_writes_of_a_reconcile_that_is_silent_for_seconds_are_counted() {
    let lab = Lab::new("slow-reconcile");
    let slow = Server::start(|_| {
        std::thread::sleep(std::time::Duration::from_secs(3));
        reply("200 OK", "")
    });
    let puppet = Puppet::new(&lab, "p", json!({"owns": [kind("ConfigMap")]}));
    let host = lab.run(&[&puppet.file], &["--allow-http", &slow.origin]);
    lab.await_ready(&lab.create(puppet.subject("warm-up", json!([]))));
    let writes = lab.writes(|| {
        lab.create(puppet.subject("s", json!([["http", "GET", slow.origin], ["ensure", config_map("c", "1")]])));
        eventually("it is being reconciled", || host.load(&puppet.name) > 0);
    });
    assert_eq!(writes, ["patch configmaps", "update puppets/status"]);
}
