//! Each watch takes a file descriptor, and so does the lease.

use super::*;

/// With the puppet's own kind, in each of these namespaces, that makes 140 watches.
const KINDS: [&str; 4] = ["LimitRange", "PodTemplate", "ReplicationController", "ResourceQuota"];
const NAMESPACES: usize = 28;
const WATCHES: usize = (KINDS.len() + 1) * NAMESPACES;

/// `peapod` under these options of `ulimit`. It leaves its process id in the file `pid`.
fn limited(options: &str) -> Command {
    let mut shell = isolated(Command::new("sh"));
    shell.arg("-c").arg(format!(r#"ulimit {options} && echo $$ >pid && exec "$0" "$@""#)).arg(peapod().get_program());
    shell
}

/// Only the lab's own namespace exists. The others can be watched all the same.
fn install_greedy(site: &Site) -> (Puppet, Value) {
    let lab = &site.lab;
    let puppet = Puppet::new(lab, "greedy", json!({"reads": KINDS.map(kind)}));
    let mut namespaces = Vec::from_iter((1..NAMESPACES).map(|index| format!("{}-{index}", lab.name)));
    namespaces.push(lab.name.clone());
    let plugin = lab.create(with(site.grant(&site.publish(&puppet), &[]), json!({"spec": {"namespaces": namespaces}})));
    (puppet, plugin)
}

#[track_caller]
fn assert_soft_limit_is_raised(lab: &Lab) {
    let process = fs::read_to_string(lab.file("pid")).unwrap();
    let limits = fs::read_to_string(format!("/proc/{}/limits", process.trim())).unwrap();
    let open_files = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    let mut columns = open_files.split_whitespace();
    assert_eq!(columns.next(), columns.next(), "the soft limit, and the hard one");
}

#[test]
fn a_plugin_may_have_more_watches_than_the_soft_limit_on_open_files() {
    let site = Site::new("soft-limit");
    let host = site.host_with(limited("-Sn 128"), &site.lab.name, &[]);
    let (puppet, plugin) = install_greedy(&site);
    eventually("every watch is open", || {
        let open = host.usage().descriptors;
        if open > WATCHES { Ok(()) } else { Err(format!("{open} descriptors")) }
    });
    site.lab.await_reason(&plugin, "Serving");
    site.prove(&puppet, "s");
    assert_soft_limit_is_raised(&site.lab);
    assert!(!host.log().contains("lost the lease"));
}

#[test]
fn a_plugin_that_needs_over_half_of_the_open_files_gets_none_and_others_are_served() {
    let site = Site::new("hard-limit");
    let (lab, host) = (&site.lab, site.host_with(limited("-n 256"), &site.lab.name, &[]));
    let (greedy, plugin) = install_greedy(&site);
    assert_contains(&lab.await_reason(&plugin, "LimitExceeded"), "open files");

    let modest = Puppet::new(lab, "modest", json!({}));
    lab.await_reason(&site.install(&modest, json!({})), "Serving");
    site.prove(&modest, "s");
    let is_greedys = |entry: &&Value| {
        entry["verb"] == "watch"
            && (text(&entry["objectRef"]["namespace"]).starts_with(&format!("{}-", lab.name))
                || entry["objectRef"]["apiGroup"] == format!("{}.test", greedy.name))
    };
    assert_eq!(lab.cluster.audit(HOST_USER).iter().filter(is_greedys).count(), 0);
    assert!(!host.log().contains("lost the lease"));
}

#[test]
fn running_a_file_raises_the_soft_limit_on_open_files_too() {
    let lab = Lab::new("file-limit");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let _host = lab.run_with(limited("-Sn 128"), &[&puppet.file], &["--namespace", &lab.name]);
    lab.await_ready(&lab.create(puppet.subject("s", json!([]))));
    assert_soft_limit_is_raised(&lab);
}
