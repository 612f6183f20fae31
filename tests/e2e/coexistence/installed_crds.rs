//! The CRDs that the host installs, and those that came from a chart.

use super::*;

#[test]
fn a_subject_that_no_host_has_seen_is_in_progress_and_its_plugin_sees_no_status() {
    let lab = Lab::new("unobserved");
    let (puppet, mut host) = lab.start(json!({}));
    lab.await_ready(&lab.create(puppet.subject("first", json!([]))));
    host.stop();
    let subject = lab.create(puppet.subject("s", json!([["own-status"], ["note", "a", "1"], ["report"]])));
    assert_eq!(subject["status"], json!({"observedGeneration": -1}));
    let host = lab.run(&[&puppet.file], &[]);
    lab.await_ready(&subject);
    lab.requests();
    let calls =
        host.messages("DEBUG").into_iter().filter(|line| line.starts_with("steps saw [") && line != "steps saw []");
    let calls = Vec::from_iter(calls);
    assert_eq!(calls[0], "steps saw [null]");
    assert!(calls[1].contains("conditions") && !calls[1].contains("peapodJournals"), "{calls:?}");
}

#[test]
fn a_crd_whose_rules_need_more_in_a_status_is_installed_without_the_default() {
    let lab = Lab::new("ruled-status");
    let puppet = Puppet::new(&lab, "p", json!({})).edited(|manifest| {
        let status = "/crds/0/spec/versions/0/schema/openAPIV3Schema/properties/status";
        manifest.pointer_mut(status).unwrap()["x-kubernetes-validations"] = json!([{"rule": "self.count > 0"}]);
    });
    let _host = lab.run(&[&puppet.file], &[]);
    lab.await_ready(&lab.create(puppet.subject("s", json!([["status", {"count": 1}]]))));
}

/// Installs the plugin's CRD as a chart might have it, and serves three subjects that set a status and a note.
fn serve_on(lab: &Lab, edit: impl FnOnce(&mut Value)) -> (Puppet, Host, Vec<Value>) {
    let puppet = Puppet::new(lab, "p", json!({"owns": [kind("ConfigMap")]}));
    let mut crd = puppet.manifest["crds"][0].clone();
    edit(&mut crd["spec"]["versions"][0]);
    lab.create(crd);
    let subjects = ["a", "b", "c"].map(|name| {
        let steps =
            json!([["note", "a", "1"], ["ensure", config_map(name, "1")], ["status", {"count": 1, "seen": "x"}]]);
        lab.create(puppet.subject(name, steps))
    });
    let host = lab.run(&[&puppet.file], &["--skip-crds"]);
    for name in ["a", "b", "c"] {
        lab.await_present(&config_map(name, ""));
    }
    (puppet, host, subjects.into())
}

fn assert_one_warning(lab: &Lab, host: &Host, lacking: &str) {
    lab.requests();
    let (warnings, mut events) = (host.messages("WARN"), lab.list(&kind("Event")));
    events.retain(|event| event["type"] == "Warning");
    assert_eq!((warnings.len(), events.len()), (1, 1), "{warnings:?} {events:?}");
    assert!(warnings[0].contains("peapod inspect --crds") && warnings[0].contains(lacking), "{warnings:?}");
}

#[test]
fn what_an_older_crd_can_hold_is_written_and_one_warning_names_the_cure() {
    let lab = Lab::new("older-crd");
    let (puppet, host, subjects) = serve_on(&lab, |version| {
        let text = json!({"type": "string"});
        let condition = json!({"type": "object", "properties": {"type": text, "status": text, "reason": text}});
        version["subresources"] = json!({"status": {}});
        version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"] =
            json!({"count": {"type": "integer"}, "conditions": {"type": "array", "items": condition}});
    });
    let expected = json!({"count": 1, "conditions": [{"type": "Ready", "status": "True", "reason": "Reconciled"}]});
    subjects.iter().for_each(|subject| drop(lab.await_that(subject, |live| live["status"] == expected)));
    assert_one_warning(&lab, &host, "status.observedGeneration");
    assert_eq!(lab.writes(|| drop(lab.patch(&subjects[0], json!({"metadata": {"labels": {"a": "b"}}})))), NOTHING);

    lab.direct(&subjects[0], json!([["status", {"count": 2, "misspelt": 1}]]));
    lab.await_that(&subjects[0], |live| condition(live, "Ready")["reason"] == "Rejected");

    std::fs::write(lab.file("crds.json"), succeed(peapod().args(["inspect", "--crds"]).arg(&puppet.file))).unwrap();
    succeed(lab.kubectl(&["apply", "--server-side", "--force-conflicts", "-f"]).arg(lab.file("crds.json")));
    let mut count = 1;
    eventually("the whole status is written", || {
        count += 1;
        lab.direct(&subjects[1], json!([["status", {"count": count, "seen": "x"}]]));
        lab.get(&subjects[1])["status"]["seen"] == "x"
    });
}

#[test]
fn a_crd_with_no_status_at_all_still_gets_its_children() {
    let lab = Lab::new("statusless-crd");
    let (_, host, _) = serve_on(&lab, |_| {});
    assert_one_warning(&lab, &host, "the status subresource");
}
