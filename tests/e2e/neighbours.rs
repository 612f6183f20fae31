//! A bad plugin harms only itself.

use crate::lab::*;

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
    let mut host = lab.run(&files, &["--call-timeout=150ms"]);
    for (puppet, (vice, ..)) in bad.iter().zip(vices) {
        (0..100).for_each(|index| drop(lab.create(puppet.subject(&format!("s{index}"), json!([[vice]])))));
    }

    for name in (0..10).map(|index| format!("healthy-{index}")) {
        lab.await_ready(&lab.create(healthy.subject(&name, json!([["ensure", config_map(&name, "1")]]))));
    }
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
