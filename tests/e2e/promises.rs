//! What was released keeps working, and the docs say what is so.

use std::{collections::BTreeSet, fs};

use peapod_host::model::text::sha256;

use crate::{imports::rust_files, lab::*};

#[path = "../frozen/0.1.0/exports.rs"]
mod exports;

#[test]
fn a_plugin_of_contract_0_1_0_still_passes_its_fixtures_of_format_1() {
    let folder = project("tests/frozen/0.1.0");
    let mut files = Vec::from_iter(fs::read_dir(folder.join("fixtures")).unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    let bytes =
        files.iter().chain([&folder.join("plugin.wasm")]).flat_map(|file| fs::read(file).unwrap()).collect::<Vec<_>>();
    assert_eq!(
        sha256(&bytes),
        "06d8861f9cee08985ed6723c8cf0cd18cb998d447866bac9bb9c4abe381d5db8",
        "these files are never made again: mend the host instead"
    );
    succeed(peapod().arg("test").arg(folder));
}

#[test]
fn what_was_added_to_fixtures_and_clusters_after_0_1_0_is_still_read() {
    let folder = project("tests/frozen/0.2.0");
    let digest = sha256(&fs::read(folder.join("paused.fixture.yaml")).unwrap());
    assert_eq!(
        digest, "9d5eb6876225d1dfe51a143e5b3805a1055f12e1b6332bbd0567cffe741cbe14",
        "this file is never made again: mend the host instead"
    );
    let fixture = folder.join("paused.fixture.yaml");
    succeed(peapod().arg("test").arg(fixture).arg("--plugin").arg(project("tests/frozen/0.1.0/plugin.wasm")));
}

#[test]
fn a_plugin_with_webhooks_and_the_values_that_it_preserved_still_work() {
    let [plugin, fixture] =
        ["workspace.wasm", "preserved.fixture.yaml"].map(|name| project("tests/frozen/0.2.0").join(name));
    let digest = sha256(&[&plugin, &fixture].map(|file| fs::read(file).unwrap()).concat());
    assert_eq!(
        digest, "02835989b591d404377c33801b152553d3edf9c325d21534e9b3bf7b08ad6c59",
        "these files are never made again: mend the host instead"
    );
    succeed(peapod().arg("test").arg(fixture).arg("--plugin").arg(&plugin));

    // A CRD in a cluster names this Service and this path.
    let crds: Value = succeed(peapod().args(["inspect", "--crds"]).arg(&plugin)).parse().unwrap();
    let service = &crds["items"][0]["spec"]["conversion"]["webhook"]["clientConfig"]["service"];
    assert_eq!(service["name"], "peapod-webhooks");
    assert!(text(&service["path"]).starts_with("/convert/workspace/"));
}

#[test]
fn a_volume_of_pulled_plugins_still_opens_without_their_registry() {
    let (cache, closed) = (tempfile::tempdir().unwrap(), free_address());
    succeed(std::process::Command::new("cp").arg("-r").arg(project("tests/frozen/0.2.0/pulled")).arg(cache.path()));
    let image = format!("{closed}/frozen@sha256:681fa8577ca952182ec6e3572061238751ab5bde8f5fdc744a3a7b23ec94bfd9");
    succeed(peapod().args(["inspect", &image, "--cache-dir"]).arg(cache.path()));
}

#[test]
fn the_names_that_are_written_into_clusters_never_change() {
    // printf 'names-p\0main\0names-p.test\0Puppet\0names\0s' | sha256sum | cut -c-32
    const ID: &str = "0577e36ba3d2d5ddb3f3b05486aa8af5";
    let lab = Lab::new("names");
    let (puppet, _host) =
        lab.start(json!({"owns": [kind("ConfigMap")], "amends": [kind("Secret")], "finalizer": true}));
    let (amended, child) = (lab.create(named("Secret", "theirs")), config_map("c", "1"));
    let steps = json!([["ensure", child, {"prune": "after-finalize", "update": "never"}], ["amend", secret("theirs", "1")], ["note", "k", "v"]]);
    let subject = lab.await_ready(&lab.create(puppet.subject("s", steps)));
    let managers = |object: &Value| {
        let live = lab.get(object);
        BTreeSet::from_iter(
            live["metadata"]["managedFields"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| text(&entry["manager"]).to_owned()),
        )
    };
    let (manager, holder) = (format!("peapod:{ID}"), "names-p.plugins.peapod.dev/main");
    let marks = lab.get(&child)["metadata"].take();
    assert_eq!(marks["labels"], json!({"peapod.dev/owner": ID}));
    let annotations = json!({
        "peapod.dev/applied": "f6cfe5c4.9f25786520236cbed734824678e8bf37",
        "peapod.dev/managed-by": "names-p/main for Puppet names/s",
        "peapod.dev/prune": "after-finalize",
    });
    assert_eq!(marks["annotations"], annotations);
    assert_eq!(subject["metadata"]["finalizers"], json!([holder]));
    assert_eq!(
        subject["metadata"]["annotations"],
        json!({holder: format!(r#"{{"notes":{{"k":"v"}},"owner":"{ID}"}}"#)})
    );
    assert_eq!(subject["status"]["peapodJournals"], subject["metadata"]["annotations"]);
    assert!(managers(&child).contains(&manager) && managers(&subject).contains(&manager));
    assert!(managers(&amended).contains(&format!("peapod-amend:{ID}")));

    let crd = &puppet.manifest["crds"][0];
    assert_eq!(lab.get(crd)["metadata"]["labels"], json!({"peapod.dev/plugin": "names-p"}));
    assert!(managers(crd).contains("peapod-crd:names-p"));
    lab.patch(&child, json!({"metadata": {"labels": null}}));
    lab.await_that(&child, |live| live["metadata"]["annotations"]["peapod.dev/linked"].is_string());
}

#[test]
fn every_test_that_the_docs_name_exists() {
    let sources: String = ["host/src", "tests/e2e", "plugin-sdk/rust"]
        .iter()
        .flat_map(|folder| rust_files(&project(folder)))
        .map(|(_, source)| source)
        .collect();
    for page in ["guarantees", "faults", "limits"] {
        let manual = fs::read_to_string(project(&format!("docs/{page}.md"))).unwrap();
        let is_test =
            |code: &&str| code.matches('_').count() >= 3 && code.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let named = Vec::from_iter(manual.split('`').skip(1).step_by(2).filter(is_test));
        assert!(!named.is_empty(), "{page}");
        named.iter().for_each(|name| assert!(sources.contains(&format!("fn {name}")), "docs/{page}.md names {name}"));
    }
}
