//! `peapod record`, the flight recorder and `peapod diff`.

use std::{fs, path::Path};

use crate::lab::*;

/// Its base64 at each of the three offsets holds one of the three after it.
const MARKERS: [&str; 4] = ["marker-3f9a1c77", "bWFya2VyLTNmOWExYzc3", "hcmtlci0zZjlhMWM3", "YXJrZXItM2Y5YTFjN"];

fn files(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension() == Some("yaml".as_ref()))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

#[track_caller]
fn assert_no_marker(text: &str) {
    assert!(MARKERS.iter().all(|marker| !text.contains(marker)), "{text}");
}

/// The writes that were not dry runs.
fn persisted(lab: &Lab) -> usize {
    lab.requests();
    let is_write = |entry: &&Value| !["get", "list", "watch"].contains(&text(&entry["verb"]));
    lab.audit().iter().filter(is_write).filter(|entry| !text(&entry["requestURI"]).contains("dryRun=All")).count()
}

#[test]
fn a_recording_passes_with_no_cluster_and_fails_only_when_the_logic_changes() {
    let (lab, project) = (Lab::on(Cluster::start(), "replay"), tempfile::tempdir().unwrap());
    let puppet = Puppet::at(project.path(), "replay".into(), json!({"owns": [kind("ConfigMap")]}));
    let (input, absent) = (lab.create(config_map("input", "recorded")), named("ConfigMap", "absent"));
    let (read, copy) =
        (json!(["get", absent]), json!(["copy", named("ConfigMap", "input"), named("ConfigMap", "output")]));
    let logic = |steps: Value| {
        fs::write(project.path().join("plugin.wasm"), Puppet::scripted(&puppet.manifest, &steps)).unwrap()
    };
    logic(json!([read, copy]));
    let host = lab.run(&[project.path()], &[]);
    lab.await_ready(&lab.create(with(puppet.kind(), json!({"metadata": {"name": "s"}}))));
    let record = || {
        succeed(
            lab.peapod(&["record"]).arg(project.path()).args(["puppet/s", "-n", "replay", "-o"]).arg(project.path()),
        );
        files(project.path()).remove(0)
    };
    let recording = record();
    assert_eq!(record(), recording);
    assert!(
        recording.contains("missing:\n- ConfigMap replay/absent") && !recording.contains(&uid(&input)),
        "{recording}"
    );
    drop((host, lab));

    let mut test = peapod();
    test.arg("test").arg(project.path());
    succeed(&mut test);
    logic(json!([copy, read, ["get", named("ConfigMap", "input")]]));
    succeed(&mut test);
    logic(json!([read, ["ensure", config_map("output", "changed")]]));
    assert_contains(&differ(&mut test), "-     key: recorded\n    +     key: changed");
}

#[test]
fn record_and_diff_write_nothing_post_nothing_and_show_no_secret() {
    let lab = Lab::new("read-only");
    let server = Server::start(|_| {
        reply("200 OK\r\nset-cookie: session=marker-3f9a1c77x", &json!({"echo": MARKERS[0]}).to_string())
    });
    let puppet = Puppet::new(&lab, "p", json!({"owns": [kind("ConfigMap"), kind("Secret")], "finalizer": true}));
    fs::write(lab.file("secret.yaml"), "token: setting-8d2e\n").unwrap();
    let settings = ["--secret-settings", "read-only-p=secret.yaml"];
    let mut host = lab.run(&[&puppet.file], &settings);
    let source = named("Secret", "source");
    lab.create(with(source.clone(), json!({"stringData": {"key": MARKERS[0], "port": "5432"}})));
    let common = [
        json!(["settings"]),
        json!(["copy", source, named("Secret", "copy")]),
        json!(["copy", source, named("ConfigMap", "leak")]),
        json!(["ensure", secret("rotated", "one")]),
    ];
    let steps = |more: Value| json!([&common[..], more.as_array().unwrap()].concat());
    let subject = lab.await_ready(&lab.create(puppet.subject("s", steps(json!([["ensure", config_map("old", "1")]])))));
    host.stop();
    assert!(!host.log().contains("setting-8d2e"));
    let preview = |arguments: &[&str]| {
        let mut command =
            lab.peapod(&[arguments[0], "read-only-p.wasm", "-n", &lab.name, "--allow-http", &server.origin]);
        command.args(&arguments[1..]).args(settings);
        command
    };
    assert_eq!(
        succeed(&mut preview(&["diff"])),
        "subjects: 1, failing: 0; objects to create: 0, to change: 0, to delete: 0\n"
    );

    lab.patch(&source, json!({"stringData": {"extra": format!("user:{}", MARKERS[0])}}));
    lab.direct(
        &subject,
        steps(json!([
            ["ensure", config_map("new", "Basic dTptYXJrZXItM2Y5YTFjNzc=")],
            ["http", "GET", server.origin],
            ["http", "POST", server.origin],
            ["note", "a", "b"],
            ["event", "E", "e"]
        ])),
    );
    lab.create(puppet.subject("fresh", json!([["crash"]])));
    let (before, state) = (persisted(&lab), lab.list(&kind("ConfigMap")));
    let report = differ(&mut preview(&["diff"]));
    for part in [
        "create ConfigMap read-only/new",
        "delete ConfigMap read-only/old",
        "+   extra: (hidden)",
        "fail Puppet read-only/fresh: the plugin crashed",
        "to create: 1, to change: 4, to delete: 1",
    ] {
        assert_contains(&report, part);
    }
    succeed(&mut preview(&["record", "-o", "fixtures", "--stand-in", "port=1234"]));
    assert_eq!((persisted(&lab), lab.list(&kind("ConfigMap"))), (before, state));
    assert_eq!(server.requests(), ["GET /", "GET /"]);
    assert_contains(&differ(&mut preview(&["record", "-o", "fixtures"])), "exists and differs");

    let recordings = files(&lab.file("fixtures"));
    assert!(
        recordings.len() == 2
            && recordings.concat().contains("port: \"1234\"")
            && !recordings.concat().contains("setting-8d2e")
    );
    [recordings.concat(), report].iter().for_each(|text| assert_no_marker(text));
    succeed(peapod().args(["test", "fixtures", "--plugin", "read-only-p.wasm"]).current_dir(lab.file("")));
}

#[test]
fn the_flight_recorder_saves_each_failure_once_redacted_and_reproducible() {
    let lab = Lab::new("flight");
    let puppet = Puppet::new(&lab, "p", json!({"reads": [kind("Secret")]}));
    lab.create(secret("input", MARKERS[0]));
    let host = lab.run(&[&puppet.file], &["--record-failures", "failures"]);
    lab.await_ready(&lab.create(puppet.subject("fine", json!([]))));
    for name in ["one", "two", "three"] {
        lab.await_reason(
            &lab.create(puppet.subject(name, json!([["get", named("Secret", "input")], ["crash"]]))),
            "Trapped",
        );
    }
    lab.await_reason(
        &lab.create(puppet.subject("other", json!([["get", named("Secret", "input")], ["stall-with-seen"]]))),
        "Stalled",
    );
    eventually("both are saved", || host.log().matches("saved the failure as").count() == 2);
    lab.requests();

    let saved = files(&lab.file("failures/flight-p"));
    assert_eq!(saved.len(), 2);
    assert_contains(&saved.concat(), "Trapped: the plugin crashed: told to crash");
    assert_no_marker(&saved.concat());
    assert_contains(
        &succeed(peapod().args(["test", "failures", "--plugin", "flight-p.wasm"]).current_dir(lab.file(""))),
        "2 passed",
    );
}

#[test]
fn follow_records_what_others_change_as_steps() {
    let lab = Lab::new("follow");
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let input = lab.create(config_map("input", "first"));
    let subject = lab.await_ready(
        &lab.create(puppet.subject("s", json!([["copy", named("ConfigMap", "input"), named("ConfigMap", "output")]]))),
    );
    let mut follower = Host::start(
        lab.peapod(&["record", "follow-p.wasm", "puppets/s", "-n", "follow", "-o", "out", "--follow"]),
        lab.file("follower.log"),
    );
    let await_recorded = |part: &str| eventually(part, || files(&lab.file("out")).concat().contains(part));
    await_recorded("first");
    lab.patch(&input, json!({"data": {"key": "second"}}));
    await_recorded("second");
    lab.direct(&subject, json!([]));
    await_recorded("- ConfigMap follow/output");
    lab.delete(&subject);
    assert!(follower.wait().success());

    let recording = files(&lab.file("out")).concat();
    assert_eq!([recording.matches("- apply:").count(), recording.matches("- expect:").count()], [2, 3], "{recording}");
    succeed(peapod().args(["test", "out", "--plugin", "follow-p.wasm"]).current_dir(lab.file("")));
}

#[test]
fn diff_says_nothing_of_a_crd_that_is_yet_to_come_and_fails_the_subjects_that_it_cannot_reach() {
    let lab = Lab::new("moving");
    let first = Puppet::new(&lab, "p", json!({}));
    let report = differ(lab.peapod(&["diff", "-n", &lab.name]).arg(&first.file));
    assert!(report.contains("subjects: 0, failing: 0") && !report.contains("spelling"), "{report}");

    let mut host = lab.run(&[&first.file], &[]);
    for name in ["a", "b"] {
        lab.await_ready(&lab.create(first.subject(name, json!([]))));
    }
    host.stop();
    let moved = first.edited(|manifest| {
        manifest["controllers"][0]["for"]["apiVersion"] = json!("moving-p.test/v2");
        let versions = manifest["crds"][0]["spec"]["versions"].as_array_mut().unwrap();
        versions.push(with(versions[0].clone(), json!({"name": "v2", "storage": false})));
    });
    let report = differ(lab.peapod(&["diff", "--skip-crds"]).arg(&moved.file));
    assert_contains(&report, "moving-p.test/v2 Puppet is not served yet, so its subjects cannot be previewed");
    assert!(report.contains("failing: 2") && !report.contains("spelling"), "{report}");
}

#[test]
fn a_recording_keeps_the_uids_that_the_plugin_goes_by_and_says_what_it_cannot_keep() {
    let lab = Lab::new("identities");
    let puppet = Puppet::new(&lab, "p", json!({"reads": [kind("ConfigMap")]}));
    let (primary, _host) = (lab.create(config_map("primary", "1")), lab.run(&[&puppet.file], &[]));
    let record = |field: &str| {
        let steps = json!([["metadata", named("ConfigMap", "primary"), field], ["report"]]);
        lab.await_ready(&lab.create(puppet.subject(&field.to_lowercase(), steps)));
        let subject = format!("puppet/{}", field.to_lowercase());
        let said = lab.peapod(&["record"]).arg(&puppet.file).args([&subject, "-n", &lab.name, "-o", field]).output();
        succeed(lab.peapod(&["test", field, "--plugin"]).arg(&puppet.file));
        (files(&lab.file(field)).remove(0), String::from_utf8(said.unwrap().stderr).unwrap())
    };

    let (recording, warnings) = record("uid");
    let expected: Value = peapod_host::model::yaml::single(&recording).unwrap()["expect"]["status"].clone();
    assert_eq!((expected, warnings.as_str()), (json!({"seen": json!([uid(&primary)]).to_string()}), ""));

    let (recording, warnings) = record("resourceVersion");
    for told in [recording, warnings] {
        assert_contains(&told, "does not reproduce the cluster's decision: status.seen differs");
    }
}
