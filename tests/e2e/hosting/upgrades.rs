//! One plugin comes, changes, breaks and goes while its neighbour works on.

use super::*;

fn ensure(names: &[&str], value: &str) -> Value {
    names.iter().map(|name| json!(["ensure", config_map(name, value)])).collect()
}

fn await_value(lab: &Lab, name: &str, value: &str) {
    lab.await_that(&named("ConfigMap", name), |live| live["data"]["key"] == value);
}

fn bare_subject(puppet: &Puppet) -> Value {
    with(puppet.kind(), json!({"metadata": {"name": "s"}, "spec": {}}))
}

#[test]
fn a_plugin_is_added_upgraded_broken_suspended_and_removed_while_another_goes_on() {
    let site = Site::new("lifecycle");
    let (lab, mut host) = (&site.lab, site.host());
    let (neighbour, puppet) =
        (Puppet::new(lab, "neighbour", json!({})), Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap")]})));
    site.install(&neighbour, json!({}));
    site.prove(&neighbour, "alone");

    let plugin = lab
        .create(site.grant(&version_of(&site, &puppet, "1", ensure(&["child"], "one")), &["--namespaces", &lab.name]));
    let subject = lab.create(bare_subject(&puppet));
    await_value(lab, "child", "one");
    let lists = || {
        lab.cluster
            .audit(HOST_USER)
            .iter()
            .filter(|entry| entry["verb"] == "list" && entry["objectRef"]["namespace"] == lab.name)
            .count()
    };
    let (listed, second) = (lists(), version_of(&site, &puppet, "2", ensure(&["child"], "two")));
    site.edit(&plugin, json!({"image": site.registry.name(&format!("{}:2", puppet.name))}));
    await_value(lab, "child", "two");
    lab.await_reason(&plugin, "Serving");
    assert_eq!(lists(), listed, "an upgrade keeps its watches");

    fs::write(site.registry.folder.path().join("junk.wasm"), "not a component").unwrap();
    succeed(site.registry.client("oras").args([
        "push",
        "--plain-http",
        &site.registry.name("junk:1"),
        "junk.wasm:application/wasm",
    ]));
    let grasping = Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap"), kind("Service")]}));
    let bad_crd =
        Puppet::new(lab, "p", json!({})).edited(|manifest| manifest["crds"][0]["spec"]["scope"] = json!("Nowhere"));
    let breakages = [
        ("LoadFailed", site.registry.name("junk:1")),
        ("InvalidSpec", site.publish(&neighbour)),
        ("InvalidSpec", "no registry".into()),
        ("Forbidden", version_of(&site, &grasping, "3", ensure(&["child"], "three"))),
        ("CrdRefused", version_of(&site, &bad_crd, "4", json!([]))),
        ("PullFailed", format!("{}@{}", site.registry.name("mistyped"), digest(&second))),
        ("PullFailed", site.registry.name("absent:1")),
    ];
    let still_runs_two = |round: &str| {
        lab.patch(&named("ConfigMap", "child"), json!({"data": {"key": "drifted"}}));
        await_value(lab, "child", "two");
        assert_eq!(lab.get(&plugin)["status"]["digest"], digest(&second));
        site.prove(&neighbour, round);
    };
    for (round, (reason, image)) in breakages.iter().enumerate() {
        site.edit(&plugin, json!({"image": image}));
        assert_contains(&lab.await_reason(&plugin, reason), "version 2 is in service");
        still_runs_two(&format!("round-{round}"));
    }
    // The tag that the last good version came from has moved meanwhile.
    version_of(&site, &puppet, "2", ensure(&["child"], "moved"));
    assert!(host.stop().success());
    let host = site.host();
    still_runs_two("restarted");

    site.edit(&plugin, json!({"image": site.registry.name(&format!("{}:2", puppet.name)), "pullSecret": "absent"}));
    lab.await_reason(&plugin, "DependencyMissing");
    site.edit(&plugin, json!({"suspend": true, "pullSecret": null}));
    lab.await_reason(&plugin, "Suspended");
    let drifted = lab.patch(&named("ConfigMap", "child"), json!({"data": {"key": "drifted"}}));
    site.edit(&plugin, json!({"image": version_of(&site, &puppet, "5", ensure(&["child"], "five"))}));
    lab.await_that(&plugin, |plugin| plugin["status"]["version"] == "5");
    site.prove(&neighbour, "suspended");
    assert_eq!(lab.get(&drifted), drifted);
    site.edit(&plugin, json!({"suspend": false}));
    await_value(lab, "child", "five");

    lab.delete(&plugin);
    lab.await_gone(&claim(&puppet));
    let drifted = lab.patch(&drifted, json!({"data": {"key": "drifted"}}));
    site.prove(&neighbour, "removed");
    assert_eq!((lab.get(&drifted), uid(&lab.get(&subject))), (drifted, uid(&subject)));
    assert!(!host.page("/metrics").contains(&puppet.name));
}

#[test]
fn a_previewed_upgrade_that_would_do_harm_changes_nothing_until_it_is_approved() {
    let site = Site::new("held");
    let (lab, _host) = (&site.lab, site.host());
    let puppet = Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap")]}));
    let plugin = site.grant(&version_of(&site, &puppet, "1", ensure(&["a", "b"], "one")), &["--namespaces", &lab.name]);
    let plugin = lab.create(with(plugin, json!({"spec": {"upgrade": "preview"}})));
    lab.await_ready(&lab.create(bare_subject(&puppet)));

    site.edit(&plugin, json!({"image": version_of(&site, &puppet, "2", ensure(&["a", "b"], "two"))}));
    await_value(lab, "b", "two");
    lab.await_reason(&plugin, "Serving");
    assert_eq!(lab.get(&plugin)["status"]["preview"]["change"], 2);

    let before = writes(lab, Some(&puppet.name)).len();
    let with_new_crd = Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap")]}))
        .edited(|manifest| manifest["crds"][0]["spec"]["names"]["shortNames"] = json!(["heldp"]));
    let failing = version_of(&site, &puppet, "3", json!([["stalled", "cannot cope"]]));
    let pruning = version_of(&site, &with_new_crd, "4", ensure(&["a"], "four"));
    let moving = Puppet::new(lab, "p", json!({"for": {"apiVersion": "held-p.test/v2"}, "owns": [kind("ConfigMap")]}))
        .edited(|manifest| {
            let versions = manifest["crds"][0]["spec"]["versions"].as_array_mut().unwrap();
            versions.push(with(versions[0].clone(), json!({"name": "v2", "storage": false})));
        });
    let moving = version_of(&site, &moving, "moving", json!([]));
    for (image, finding) in [
        (&moving, "held-p.test/v2 Puppet is not served yet, so its subjects cannot be previewed"),
        (&failing, "Puppet held/s would fail: cannot cope"),
        (&pruning, "ConfigMap held/b would be deleted"),
    ] {
        site.edit(&plugin, json!({"image": image, "approvedDigest": digest(text(&plugin["spec"]["image"]))}));
        assert_contains(&lab.await_reason(&plugin, "UpgradeHeld"), digest(image));
        let status = &lab.get(&plugin)["status"];
        assert_eq!([&status["preview"]["findings"], &status["version"]], [&json!([finding]), &json!("2")]);
    }
    assert_eq!(writes(lab, Some(&puppet.name)).len(), before);

    site.edit(&plugin, json!({"approvedDigest": digest(&pruning)}));
    lab.await_gone(&named("ConfigMap", "b"));
    await_value(lab, "a", "four");

    // What fails today is no reason to hold its successor back.
    site.edit(&plugin, json!({"image": failing, "approvedDigest": digest(&failing)}));
    lab.await_reason(&bare_subject(&puppet), "Stalled");
    site.edit(&plugin, json!({"image": version_of(&site, &puppet, "5", json!([["stalled", "still not"]]))}));
    assert_contains(&lab.await_reason(&plugin, "Serving"), "version 5");

    let owning_nothing = Puppet::new(lab, "p", json!({"owns": []}));
    site.edit(&plugin, json!({"image": version_of(&site, &owning_nothing, "6", json!([]))}));
    assert_contains(&lab.await_reason(&plugin, "Serving"), "version 6");
    assert_contains(text(&lab.get(&plugin)["status"]["preview"]["findings"][0]), "any ConfigMap of the controller");
}

#[test]
fn nothing_is_compiled_before_its_signature_has_been_checked() {
    let (site, signer) = (Site::new("verified"), Signer::generate());
    let (lab, _host) = (&site.lab, site.host());
    let puppet = Puppet::new(lab, "p", json!({}));
    let plugin =
        site.install(&puppet, json!({"verify": {"publicKeys": [fs::read_to_string(signer.public_key()).unwrap()]}}));
    assert_contains(&lab.await_reason(&plugin, "VerificationFailed"), "no signature");
    assert_eq!(fs::read_dir(lab.file("cache/compiled")).unwrap().count(), 0);
    let image = text(&plugin["spec"]["image"]);
    signer.sign(&site.registry, image, true);
    site.prove(&puppet, "signed");
    let printed = site.grant(image, &["--verify-key", signer.public_key().to_str().unwrap()]);
    assert_eq!(printed["spec"]["verify"], plugin["spec"]["verify"]);

    site.edit(&plugin, json!({"image": version_of(&site, &puppet, "2", json!([]))}));
    assert_contains(&lab.await_reason(&plugin, "VerificationFailed"), "version 1 is in service");
}

#[test]
fn a_crd_that_is_deleted_comes_back() {
    let site = Site::new("lost-crd");
    let (lab, puppet, _host) = (&site.lab, Puppet::new(&site.lab, "p", json!({})), site.host());
    site.install(&puppet, json!({}));
    site.prove(&puppet, "before");
    let crd = lab.get(&puppet.manifest["crds"][0]);
    lab.delete(&crd);
    lab.await_that(&crd, |live| !live.is_null() && uid(live) != uid(&crd));
}

#[test]
fn keys_and_authorities_in_a_plugin_may_be_as_notepad_saves_them() {
    let (site, signer) = (Site::new("notepad"), Signer::generate());
    let (puppet, _host) = (Puppet::new(&site.lab, "p", json!({})), site.host());
    let [key, authority] = [signer.public_key(), CLUSTER.folder.join("ca.crt")]
        .map(|file| format!("\u{feff}{}", fs::read_to_string(file).unwrap().replace('\n', "\r\n")));
    let plugin = site.install(&puppet, json!({"verify": {"publicKeys": [key]}, "http": {"ca": authority}}));
    signer.sign(&site.registry, text(&plugin["spec"]["image"]), true);
    site.prove(&puppet, "signed");
}

/// The watch tells every keeper of each edit while they look at the one before.
#[test]
fn a_burst_of_edits_to_many_plugins_does_not_hang_the_host() {
    let site = Site::new("many-edits");
    let (lab, _host) = (&site.lab, site.host());
    let plugins = Vec::from_iter((0..24).map(|index| {
        let metadata = json!({"labels": {"peapod.dev/shard": lab.name}});
        let spec = json!({"image": "127.0.0.1:1/none:1", "serviceAccountName": "none", "suspend": true});
        lab.create(with(named("Plugin", &format!("many-edits-{index}")), json!({"metadata": metadata, "spec": spec})))
    }));
    std::thread::scope(|scope| {
        for some in plugins.chunks(6) {
            let edit = |plugin, round: u8| site.edit(plugin, json!({"settings": {"round": round}}));
            scope.spawn(move || (0..10).for_each(|round| some.iter().for_each(|plugin| edit(plugin, round))));
        }
    });
    plugins.iter().for_each(|plugin| drop(lab.await_reason(plugin, "Suspended")));
}
