//! A journal outlasts what users do to its subject.

use super::*;

#[test]
fn a_request_is_not_repeated_after_a_replace_or_a_restore_until_the_journal_is_reset() {
    let lab = Lab::new("journaled");
    let server = Server::start(|_| reply("201 Created", ""));
    let (puppet, flags) = (Puppet::new(&lab, "p", json!({})), ["--allow-http", &server.origin]);
    let mut host = lab.run(&[&puppet.file], &flags);
    let steps = json!([["status", {"count": 1}], ["stop-if-noted", "sent"], ["note", "sent", "yes"], ["http", "POST", server.origin]]);
    let manifest = puppet.subject("s", steps);
    let journal = |subject: &Value| subject["metadata"]["annotations"]["journaled-p.plugins.peapod.dev/main"].clone();
    let noted = journal(&lab.await_ready(&lab.create(manifest.clone())));
    let assert_sent = |times: usize| {
        lab.await_that(&manifest, |live| journal(live) == noted && live["status"]["count"] == 1);
        lab.requests();
        assert_eq!(server.requests().len(), times);
    };

    kubectl_with(&lab, &["replace"], &manifest);
    assert_sent(1);
    host.stop();
    kubectl_with(&lab, &["replace"], &manifest);
    host = lab.run(&[&puppet.file], &flags);
    assert_sent(1);

    // A restore drops the status, and the copy must be made again before the next replace.
    host.stop();
    let annotations = lab.get(&manifest)["metadata"]["annotations"].take();
    lab.delete(&manifest);
    lab.create(with(manifest.clone(), json!({"metadata": {"annotations": annotations}})));
    let _host = lab.run(&[&puppet.file], &flags);
    assert_sent(1);
    kubectl_with(&lab, &["replace"], &manifest);
    assert_sent(1);

    lab.patch(&manifest, json!({"metadata": {"annotations": {"journaled-p.plugins.peapod.dev/main": ""}}}));
    assert_sent(2);
}

#[test]
fn a_note_that_was_erased_or_released_does_not_come_back() {
    let lab = Lab::new("erased");
    let (puppet, _host) = lab.start(json!({"for": {"labels": "chosen"}}));
    let chosen = json!({"metadata": {"labels": {"chosen": "yes"}}});
    let subject = lab.await_ready(&lab.create(with(puppet.subject("s", json!([["note", "a", "1"]])), chosen)));
    assert!(subject["status"]["peapodJournals"]["erased-p.plugins.peapod.dev/main"].is_string());
    let has_no_journal =
        |live: &Value| !with(live.clone(), json!({"metadata": {"managedFields": null}})).to_string().contains("notes");

    lab.direct(&subject, json!([["note", "a"]]));
    assert!(has_no_journal(&lab.await_ready(&subject)));
    lab.direct(&subject, json!([["note", "a", "2"]]));
    assert!(!has_no_journal(&lab.await_ready(&subject)));
    lab.patch(&subject, json!({"metadata": {"labels": null}}));
    lab.await_that(&subject, has_no_journal);
    lab.requests();
    assert!(has_no_journal(&lab.get(&subject)));
}
