//! Workspaces go from v1 to v2, and v1 is retired, while clients write in both versions and hosts are killed.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use super::*;

const ACCOUNT: &str = "--serviceaccount=peapod-system:peapod-workspace";

fn workspace(version: &str, index: usize) -> Value {
    json!({"apiVersion": format!("examples.peapod.dev/{version}"), "kind": "Workspace", "metadata": {"name": format!("w{index}")}})
}

fn size(index: usize) -> String {
    format!("{}Mi", index + 1)
}

/// Edits the owners of the first objects until it is stopped, in v1 too while that is allowed. Returns its failed attempts.
fn write_steadily(lab: &Lab, owners: &mut [Vec<String>], uses_v1: &AtomicBool, goes_on: &AtomicBool) -> (usize, usize) {
    let (mut dice, mut writes, mut failures) = (fastrand::Rng::with_seed(16), 0, 0);
    while goes_on.load(Relaxed) {
        let (index, name, prefers_v1) = (dice.usize(..owners.len()), format!("user-{writes}"), dice.bool());
        let mut next = owners[index].clone();
        if prefers_v1 {
            next[0] = name
        } else {
            next.splice(1.., [name]).for_each(drop)
        }
        // Each patch sets a value, so it can be sent again after an answer that was lost.
        eventually("the write goes through", || {
            let written = match prefers_v1 && uses_v1.load(Relaxed) {
                true => lab.try_patch(&workspace("v1", index), json!({"spec": {"owner": next[0]}})),
                false => lab.try_patch(&workspace("v2", index), json!({"spec": {"owners": next}})),
            };
            failures += usize::from(written.is_none());
            written
        });
        (owners[index], writes) = (next, writes + 1);
        sleep(Duration::from_millis(100));
    }
    (writes, failures)
}

fn managers(object: &Value) -> Vec<&str> {
    object["metadata"]["managedFields"].as_array().unwrap().iter().map(|entry| text(&entry["manager"])).collect()
}

fn migrate(count: usize, kills: usize, is_confined: bool) {
    let shard = Shard { is_confined, ..Shard::new("migration") };
    let (site, lab) = (&shard.site, &shard.site.lab);
    let [first, both, last] =
        [("tests/guests/workspace-v1", 1), ("plugins/workspace", 2), ("tests/guests/workspace-v2", 3)]
            .map(|(folder, tag)| site.registry.push(&built(folder), &format!("workspace:{tag}")));
    let mut replicas = [shard.replica(&[]), shard.replica(&[])];
    let grant = |name: &str, rule: &[&str]| {
        succeed(lab.kubectl(&["create", "clusterrole", name]).args(rule));
        succeed(&mut lab.kubectl(&["create", "clusterrolebinding", name, "--clusterrole", name, ACCOUNT]));
    };
    grant("bind-edit", &["--verb=bind", "--resource=clusterroles", "--resource-name=edit"]);
    let plugin = lab.create(shard.grant(&first, &[]));
    let crd = named("CustomResourceDefinition", "workspaces.examples.peapod.dev");
    for index in 0..count {
        lab.apply(&with(workspace("v1", index), json!({"spec": {"owner": "ada", "size": size(index)}})), "gitops")
            .unwrap();
    }
    let await_reconciled = |version: &str| {
        let is_done = |it: &Value| {
            condition(it, "Ready")["status"] == "True"
                && it["status"]["observedGeneration"] == it["metadata"]["generation"]
        };
        // One at a time, since listing thousands again and again would keep the server from the work.
        let all = lab.list(&workspace(version, 0));
        all.iter().filter(|it| !is_done(it)).for_each(|it| drop(lab.await_that(it, is_done)));
    };
    await_reconciled("v1");
    let children = || [lab.list(&kind("RoleBinding")), lab.list(&kind("PersistentVolumeClaim"))].concat();
    let proof = |child: &Value| {
        let hosts = Vec::from_iter(managers(child).into_iter().filter(|name| name.starts_with("peapod:")));
        json!([child["metadata"]["uid"], child["metadata"]["labels"], hosts])
    };
    let proofs = Vec::from_iter(children().iter().map(proof));
    let statuses = Vec::from_iter(
        lab.list(&workspace("v1", 0)).iter().map(|it| managers(it).into_iter().map(String::from).collect::<Vec<_>>()),
    );

    let began = Instant::now();
    shard.upgrade(&plugin, &both);
    lab.await_that(&plugin, |live| live["status"]["digest"] == digest(&both));
    let mut owners = vec![vec!["ada".to_owned()]; count];
    let (uses_v1, goes_on) = (AtomicBool::new(true), AtomicBool::new(true));
    scope(|scope| {
        let writer = scope.spawn(|| write_steadily(lab, &mut owners[..count / 2], &uses_v1, &goes_on));
        let _stop = Stop(&goes_on);
        let mut reached = 0;
        for kill in 0..kills {
            let is_done = || lab.get(&crd)["status"]["storedVersions"] == json!(["v2"]);
            let progress = eventually("the migration moves on", || {
                let migrated = lab.get(&plugin)["status"]["migrations"][0]["migrated"].as_u64().unwrap_or(0);
                (migrated > reached || is_done()).then_some(migrated)
            });
            assert!(kill > 0 || !is_done(), "it was over before any host was killed");
            reached = progress.max(reached);
            let leads = |replica: &Replica| {
                replica.host.page("/metrics").lines().any(|it| it.starts_with("leader_election") && it.ends_with(" 1"))
            };
            let doomed = replicas.iter().position(|replica| leads(replica) == (kill % 3 < 2)).unwrap_or(0);
            replicas[doomed].host.kill();
            sleep(Duration::from_millis(500));
            shard.balancer.remove(replicas[doomed].address);
            replicas[doomed] = shard.replica(&[]);
        }
        lab.await_that(&crd, |live| live["status"]["storedVersions"] == json!(["v2"]));
        eprintln!("stored as v2 after {:?}", began.elapsed());

        shard.upgrade(&plugin, &last);
        if is_confined {
            let message = lab.await_reason(&plugin, "Forbidden");
            assert_contains(&message, "must list workspaces.examples.peapod.dev across the cluster");
            grant("retire", &["--verb=list,patch", "--resource=workspaces"]);
        }
        lab.await_that(&crd, |live| {
            !live["spec"]["versions"].as_array().unwrap().iter().any(|it| it["name"] == "v1" && it["served"] == true)
        });
        uses_v1.store(false, Relaxed);
        lab.await_that(&plugin, |live| {
            live["status"]["digest"] == digest(&last) && live["metadata"]["finalizers"].is_null()
        });
        goes_on.store(false, Relaxed);
        eprintln!("v1 retired after {:?}; writes and failed attempts: {:?}", began.elapsed(), writer.join().unwrap());
    });

    await_reconciled("v2");
    assert_eq!(lab.get(&crd)["spec"]["conversion"], json!({"strategy": "None"}));
    let workspaces = lab.list(&workspace("v2", 0));
    assert_eq!(workspaces.len(), count);
    for (workspace, before) in workspaces.iter().zip(&statuses) {
        let index: usize = text(&workspace["metadata"]["name"])[1..].parse().unwrap();
        assert_eq!(workspace["spec"], json!({"owners": owners[index], "storage": {"size": size(index)}}));
        assert!(before.iter().all(|manager| managers(workspace).contains(&&**manager)), "{workspace}");
        assert!(!workspace["metadata"].to_string().contains("examples.peapod.dev/v1"), "{workspace}");
    }
    // The garbage collector cannot follow a reference to a version that has gone.
    let is_current = |child: &Value| !child.to_string().contains("examples.peapod.dev/v1");
    let current = |child: Value| if is_current(&child) { child } else { lab.await_that(&child, is_current) };
    let children = Vec::from_iter(children().into_iter().map(current));
    assert_eq!(Vec::from_iter(children.iter().map(proof)), proofs);
    let applied =
        with(workspace("v2", count - 1), json!({"spec": {"owners": ["eve"], "storage": {"size": size(count - 1)}}}));
    lab.apply(&applied, "gitops").unwrap();
    lab.await_that(&named("RoleBinding", &format!("w{}", count - 1)), |live| live["subjects"][0]["name"] == "eve");
}

/// Lets the writer end if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

#[test]
fn workspaces_move_to_v2_and_v1_is_retired_under_writes_and_kills() {
    migrate(100, 2, true);
}

#[test]
#[ignore = "long: run it with `make migration`"]
fn a_migration_at_scale() {
    // A confined account is authorized by a search through all the RoleBindings of its namespace.
    migrate(std::env::var("OBJECTS").unwrap().parse().unwrap(), 9, false);
}
