//! Many plugins, reloaded many times.

use super::*;

/// Each round closes one watch and opens another.
fn reload_fifty_plugins(name: &str, rounds: usize) -> Vec<Usage> {
    let lab = Lab::new(name);
    let proxy = Proxy::start(&lab.cluster);
    proxy.intercept(&lab.file("kubeconfig"));
    let write = |round: usize| {
        let controller =
            json!({"name": "main", "for": kind("ServiceAccount"), "owns": [kind(["Secret", "ConfigMap"][round % 2])]});
        let write = |index| {
            let manifest = json!({"name": format!("reloaded-{index}"), "version": "1", "controllers": [controller]});
            std::fs::write(lab.file(&format!("{index}.wasm")), Puppet::describing(&manifest.to_string())).unwrap();
            lab.file(&format!("{index}.wasm"))
        };
        Vec::from_iter((0..50).map(write))
    };
    let host = lab.run(&Vec::from_iter(write(0).iter().map(AsRef::as_ref)), &["--log-format=json"]);
    let round = |round: usize| {
        (round > 0).then(|| write(round));
        (1..=50).for_each(|count| {
            eventually("another is loaded", || host.log().matches("serving ").count() >= 50 * round + count)
        });
        eventually("only what is in use is open", || {
            let mut watched = Vec::from_iter(proxy.watches().into_iter().map(|call| call.resource));
            watched.sort();
            watched == [["secrets", "configmaps"][round % 2], "serviceaccounts"] && host.usage().mapped_plugins == 50
        });
        host.usage()
    };
    let usage = Vec::from_iter((0..=rounds).map(round));
    // A few connections come and go in the pool. One that leaked for each reload would be 50 a round.
    assert!(usage.iter().all(|later| later.descriptors < usage[0].descriptors + 25), "{usage:?}");
    usage
}

#[test]
fn reloads_leave_no_watch_descriptor_or_code_behind() {
    reload_fifty_plugins("reloads", 5);
}

#[test]
#[ignore = "measures memory: run it with `make soak`"]
fn soak_of_a_hundred_reloads() {
    Usage::assert_level(&reload_fifty_plugins("many-reloads", 100));
}
