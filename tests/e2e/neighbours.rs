//! A bad plugin harms only itself.

use std::collections::HashSet;

use crate::lab::*;

/// For how many of a plugin's subjects these lines of the log show that a call has ended.
fn called(log: &[Value], puppet: &Puppet) -> usize {
    let ends_call = |line: &&Value| line["level"] == "WARN" || text(&line["message"]).starts_with("steps saw");
    let spans = log.iter().filter(ends_call).map(|line| &line["span"]).filter(|span| span["plugin"] == puppet.name);
    spans.map(|span| text(&span["subject"])).collect::<HashSet<_>>().len()
}

#[test]
fn a_healthy_plugin_converges_beside_four_hundred_subjects_of_bad_ones() {
    let lab = Lab::new("neighbours");
    let vices = [
        ("spin", "LimitExceeded", "time limit of 150ms"),
        ("sleep", "LimitExceeded", "time limit of 150ms"),
        ("trap", "Trapped", "the plugin crashed: told to trap"),
        ("eat", "LimitExceeded", "memory limit of 64 MiB"),
    ];
    let bad = vices.map(|(vice, ..)| Puppet::new(&lab, vice, json!({})));
    let healthy = Puppet::new(&lab, "healthy", json!({"owns": [kind("ConfigMap")]}));
    let files: Vec<_> = bad.iter().chain([&healthy]).map(|puppet| puppet.file.as_path()).collect();
    let proxy = Proxy::start(&lab.cluster);
    proxy.intercept(&lab.file("kubeconfig"));
    let mut host = lab.run(&files, &["--call-timeout=150ms", "--request-timeout=1h"]);
    eventually("all watch", || proxy.watches().iter().filter(|call| call.resource == "puppets").count() == files.len());

    // The host hears of the subjects only when all exist, and of the healthy ones last.
    proxy.steer(Flow::Held, |call| call.resource == "puppets");
    for (puppet, (vice, ..)) in bad.iter().zip(vices) {
        (0..100).for_each(|index| drop(lab.create(puppet.subject(&format!("s{index}"), json!([[vice]])))));
    }
    let names = Vec::from_iter((0..10).map(|index| format!("healthy-{index}")));
    let subjects = Vec::from_iter(
        names.iter().map(|name| lab.create(healthy.subject(name, json!([["ensure", config_map(name, "1")]])))),
    );
    proxy.steer(Flow::Open, |call| !call.group.starts_with(&healthy.name));
    let spinning = &bad[0];
    eventually("the backlog is queued", || {
        // In this order, a call that ends in between is not missed.
        let queued = host.load(&spinning.name);
        queued + called(&host.lines(), spinning) >= 100
    });
    proxy.heal();

    for subject in &subjects {
        lab.await_ready(subject);
    }
    let log = host.lines();
    let all_called = Vec::from_iter(0..=log.len()).partition_point(|end| called(&log[..*end], &healthy) < names.len());
    let left = 100 - called(&log[..all_called], spinning);
    // First in, first out, only those that hold one of the host's 64 slots could be left.
    assert!(left > 64, "only {left} spinning subjects were left when the healthy ones had been called");

    for (puppet, (vice, reason, message)) in bad.iter().zip(vices) {
        let is_told = |subject: &Value| {
            let ready = condition(subject, "Ready");
            ready["reason"] == reason && text(&ready["message"]).contains(message)
        };
        eventually(&format!("all that {vice} are told"), || {
            lab.list(&puppet.kind()).iter().filter(|subject| is_told(subject)).count() == 100
        });
    }
    assert!(host.stop().success());
}

#[test]
fn calls_that_never_end_hold_up_neither_another_plugin_nor_shutdown() {
    let lab = Lab::new("endless");
    let [spinning, sleeping, healthy] = ["spin", "sleep", "healthy"].map(|name| Puppet::new(&lab, name, json!({})));
    let mut host = lab.run(&[&spinning.file, &sleeping.file, &healthy.file], &["--call-timeout=1h"]);
    for index in 0..100 {
        lab.create(sleeping.subject(&format!("s{index}"), json!([["sleep"]])));
    }
    for index in 0..20 {
        lab.create(spinning.subject(&format!("s{index}"), json!([["spin"]])));
    }
    lab.await_ready(&lab.create(healthy.subject("s", json!([]))));
    assert!(host.stop().success());
    assert_eq!(host.messages("WARN"), NOTHING);
}

#[test]
fn a_hundred_plugins_that_each_wait_for_a_server_hold_up_no_other() {
    let (lab, gate) = (Lab::new("hundred-waiting"), Gate::closed());
    let healthy = Puppet::new(&lab, "healthy", json!({}));
    let mut files = vec![healthy.file.clone()];
    for name in (0..100).map(|index| format!("waiting-{index}")) {
        let manifest =
            json!({"name": name, "version": "1", "controllers": [{"name": "main", "for": kind("LimitRange")}]});
        let file = lab.file(&format!("{name}.wasm"));
        std::fs::write(&file, caller(&manifest, &gate.url("/"))).unwrap();
        files.push(file);
    }
    let host = lab.run(&Vec::from_iter(files.iter().map(AsRef::as_ref)), &gate.flags());
    for count in 1..=files.len() {
        eventually("another is loaded", || host.log().matches("serving ").count() >= count);
    }

    lab.create(named("LimitRange", "s"));
    for waiting in [64, 100] {
        gate.await_arrivals(waiting);
        lab.await_ready(&lab.create(healthy.subject(&format!("beside-{waiting}"), json!([]))));
    }
}

#[test]
fn each_limit_ends_the_call_by_name_and_applies_nothing() {
    let lab = Lab::new("limits");
    let (puppet, host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let cases = [
        (json!(["recurse"]), "stack limit"),
        (json!(["flood"]), "log limit of 256 KiB"),
        (json!(["print"]), "log limit of 256 KiB"),
        (json!(["many", 5000]), "plan size limit of 5000 objects"),
        (json!(["huge", 17 << 20]), "plan size limit of 16 MiB"),
        (json!(["wide", 1_000_000]), "plan size limit of 1000000 JSON values"),
        (json!(["deep", 100_000]), "JSON depth limit of 100"),
        (json!(["random", u32::MAX]), "limit of 1 MiB of random bytes"),
    ];
    for (index, (step, limit)) in cases.into_iter().enumerate() {
        let subject = lab.create(puppet.subject(&format!("s{index}"), json!([["ensure", config_map("c", "1")], step])));
        assert_contains(&lab.await_reason(&subject, "LimitExceeded"), limit);
    }
    assert!(lab.get(&config_map("c", "")).is_null());
    assert!(host.log().len() < 100_000, "a flood must not reach the log");
}

#[test]
fn a_row_of_calls_to_the_host_ends_at_the_time_limit() {
    let lab = Lab::new("pester");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let _host = lab.run(&[&puppet.file], &["--call-timeout=300ms"]);
    let subject = lab.create(puppet.subject("s", json!([["pester", 32 << 20]])));
    assert_contains(&lab.await_reason(&subject, "LimitExceeded"), "time limit of 300ms");
}

/// Instances share a pool, in which a small memory is cleared and a large one given back.
#[test]
fn a_call_finds_nothing_of_an_earlier_one_in_its_memory() {
    let lab = Lab::new("stains");
    let puppets = ["a", "b"].map(|name| Puppet::new(&lab, name, json!({})));
    let host = lab.run(&puppets.each_ref().map(|puppet| &*puppet.file), &[]);
    for (index, pages) in [1, 1, 40, 1, 40, 2].into_iter().enumerate() {
        for puppet in &puppets {
            lab.await_ready(&lab.create(puppet.subject(&format!("s{index}"), json!([["stain", pages]]))));
        }
    }
    assert!(!host.log().contains("crashed"), "{}", host.log_end(20));
}
