//! A new version of a plugin is held back if its CRD would harm what is stored.

use super::*;

#[test]
fn a_renamed_field_is_held_back_until_it_is_forced_and_diff_says_the_same() {
    let lab = Lab::new("guard-rename");
    let puppet = Puppet::new(&lab, "p", json!({})).with_versions("1", &[("v1", texts(&["config", "image"]))]);
    let mut host = lab.run(&[&puppet.file], &[]);
    let cache = lab.create(puppet.object_in("v1", "cache", json!({"config": "maxmemory 1gb", "image": "redis"})));
    lab.create(puppet.object_in("v1", "plain", json!({"image": "redis"})));

    let puppet = puppet.with_versions("2", &[("v1", texts(&["settings", "image"]))]);
    let finding = "Puppet guard-rename/cache would lose spec.config";
    host.await_log(&format!("version 2 is held back for the sake of stored objects ({finding})"));
    assert_eq!(lab.get(&cache)["spec"]["config"], "maxmemory 1gb");
    lab.await_ready(&lab.create(puppet.object_in("v1", "later", json!({}))));
    let report = differ(lab.peapod(&["diff"]).arg(&puppet.file));
    assert_contains(&report, &format!("hold back: {finding}\n"));
    assert_contains(&report, "subjects: 3, failing: 0;");
    assert!(!report.contains("plain would") && !host.log().contains("maxmemory"));

    host.stop();
    assert!(!lab.run(&[&puppet.file], &[]).wait().success());
    let _host = lab.run(&[&puppet.file], &["--force-crds"]);
    lab.await_that(&cache, |live| live["spec"] == json!({"image": "redis"}));
}

#[test]
fn a_version_that_only_adds_reads_no_object_and_one_that_tightens_waits_for_them_to_fit() {
    let lab = Lab::new("guard-tighten");
    let size =
        |schema: Value| [("v1", with(texts(&["note"]), json!({"size": with(json!({"type": "integer"}), schema)})))];
    let puppet = Puppet::new(&lab, "p", json!({})).with_versions("1", &[("v1", json!({"size": {"type": "integer"}}))]);
    let host = lab.run(&[&puppet.file], &[]);
    let large = lab.await_ready(&lab.create(puppet.object_in("v1", "large", json!({"size": 9}))));
    let schema = |crd: &Value| {
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"].clone()
    };

    let puppet = puppet.with_versions("2", &size(json!({})));
    lab.await_that(&puppet.crd(), |crd| schema(crd)["note"].is_object());
    let everywhere = format!("/apis/{}.test/v1/puppets?", puppet.name);
    let has_listed = || lab.audit().iter().any(|entry| text(&entry["requestURI"]).starts_with(&everywhere));
    assert!(!has_listed());

    let puppet = puppet.with_versions("3", &size(json!({"maximum": 5})));
    host.await_log("Puppet guard-tighten/large would be invalid: spec.size must be at most 5");
    assert!(has_listed());
    lab.patch(&large, json!({"spec": {"size": 5}}));
    lab.await_that(&puppet.crd(), |crd| schema(crd)["size"]["maximum"] == 5);
}

#[test]
fn a_new_api_version_is_held_back_until_its_conversion_carries_every_value() {
    let lab = lab("guard-convert");
    let puppet = Puppet::new(&lab, "p", json!({}));
    let anything = json!({"convert": {"x-kubernetes-preserve-unknown-fields": true}});
    let both = [("v1", with(texts(&["owner"]), anything.clone())), ("v2", with(texts(&["lead"]), anything))];
    let puppet = puppet.with_versions("1", &both[..1]);
    let host = lab.run(&[&puppet.file], &[SERVE]);
    let team = lab.create(puppet.object_in("v1", "team", json!({"owner": "ada"})));

    let puppet = puppet.with_versions("2", &both);
    host.await_log(
        "version 2 is held back for the sake of stored objects (Puppet guard-convert/team would lose spec.owner)",
    );
    let puppet = puppet.with_versions("3", &both).converting(&[("owner", "leader")]);
    host.await_log("Puppet guard-convert/team would lose spec.owner on the way to v2 and back");
    lab.patch(&team, json!({"spec": {"convert": [["stalled", "not this one"]]}}));
    let puppet = puppet.with_versions("4", &both).converting(&[("owner", "lead")]);
    host.await_log("Puppet guard-convert/team could not be converted: not this one");
    assert_eq!(lab.get(&puppet.crd())["spec"]["versions"].as_array().unwrap().len(), 1);

    lab.patch(&team, json!({"spec": {"convert": null}}));
    assert_eq!(lab.await_ready(&with(team, puppet.kind_in("v2")))["spec"], json!({"lead": "ada"}));
}
