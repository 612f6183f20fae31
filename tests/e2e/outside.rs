//! HTTP and the journal.

use crate::lab::*;

/// What a puppet is told when it sends one request.
fn send(lab: &Lab, puppet: &Puppet, name: &str, url: &str) -> String {
    let subject = lab.await_ready(&lab.create(puppet.subject(name, json!([["http", "GET", url], ["report"]]))));
    text(&subject["status"]["seen"]).to_owned()
}

#[test]
fn an_origin_that_is_not_listed_gets_no_request_not_even_by_a_redirect() {
    let lab = Lab::new("origins");
    let unlisted = Server::start(|_| reply("200 OK", ""));
    let redirect = format!("302 Found\r\nlocation: {}/", unlisted.origin);
    let listed =
        Server::start(move |request| reply(if request.starts_with("GET /moved") { &redirect } else { "200 OK" }, ""));
    let puppet = Puppet::new(&lab, "p", json!({}));
    let anothers = format!("another-plugin={}", unlisted.origin);
    let _host = lab.run(&[&puppet.file], &["--allow-http", &listed.origin, "--allow-http", &anothers]);

    assert_eq!(send(&lab, &puppet, "listed", &listed.origin), "[200]");
    assert_eq!(send(&lab, &puppet, "redirect", &format!("{}/moved", listed.origin)), "[302]");
    let disguised = format!("{}@{}", listed.origin, unlisted.origin.trim_start_matches("http://"));
    let near_misses = [
        unlisted.origin.clone(),
        disguised,
        listed.origin.replace("http", "https"),
        listed.origin.replace("127.0.0.1", "localhost"),
    ];
    for (index, url) in near_misses.iter().enumerate() {
        assert_contains(&send(&lab, &puppet, &format!("s{index}"), url), "denied: origins-p may not reach");
    }
    assert_eq!(unlisted.requests(), NOTHING);
}

#[test]
fn a_failure_says_whether_the_server_may_have_acted() {
    let lab = Lab::new("http-limits");
    let server =
        Server::start(
            |request| if request.starts_with("GET /huge") { reply("200 OK", &"x".repeat(9 << 20)) } else { None },
        );
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = format!("http://{}", closed.local_addr().unwrap());
    let puppet = Puppet::new(&lab, "p", json!({}));
    let host = lab.run(
        &[&puppet.file],
        &["--allow-http", &server.origin, "--allow-http", &closed, "--http-timeout=4s", "--call-timeout=2s"],
    );

    assert_contains(&send(&lab, &puppet, "huge", &format!("{}/huge", server.origin)), "larger than the limit of 8 MiB");
    assert_contains(
        &send(&lab, &puppet, "silent", &server.origin),
        &format!("unknown: {} did not answer within 4s", server.origin),
    );
    assert_contains(&send(&lab, &puppet, "closed", &format!("{closed}/?token=hidden")), "not sent: ");
    assert!(!host.log().contains("hidden"));
    let long = format!("{}/{}", server.origin, "x".repeat(1 << 20));
    assert_contains(&send(&lab, &puppet, "long", &long), "not sent: the URL and the headers are larger than the limit");
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_given() {
    let lab = Lab::new("tls");
    let kubeconfig: Value = std::fs::read_to_string(lab.file("kubeconfig")).unwrap().parse().unwrap();
    let (origin, puppet) = (text(&kubeconfig["clusters"][0]["cluster"]["server"]), Puppet::new(&lab, "p", json!({})));
    let mut host = lab.run(&[&puppet.file], &["--allow-http", origin]);
    assert_contains(&send(&lab, &puppet, "unknown", &format!("{origin}/livez")), "not sent: ");
    host.stop();
    let authority = std::fs::read_to_string(CLUSTER.folder.join("ca.crt")).unwrap();
    std::fs::write(lab.file("ca.pem"), format!("\u{feff}{}", authority.replace('\n', "\r\n"))).unwrap();
    let _host = lab.run(&[&puppet.file], &["--allow-http", origin, "--http-ca", "ca.pem"]);
    assert_eq!(send(&lab, &puppet, "known", &format!("{origin}/livez")), "[200]");
}

#[test]
fn requests_that_hang_hold_up_no_other_plugin() {
    let lab = Lab::new("hanging");
    let (silent, prompt) = (Server::start(|_| None), Server::start(|_| reply("204 No Content", "")));
    let [stuck, healthy] = ["stuck", "healthy"].map(|name| Puppet::new(&lab, name, json!({})));
    let mut host = lab.run(
        &[&stuck.file, &healthy.file],
        &["--allow-http", &silent.origin, "--allow-http", &prompt.origin, "--http-timeout=1h"],
    );
    (0..70).for_each(|index| {
        drop(lab.create(stuck.subject(&format!("s{index}"), json!([["http", "GET", silent.origin]]))))
    });
    eventually("requests hang", || silent.requests().len() >= 4);
    assert_eq!(send(&lab, &healthy, "s", &prompt.origin), "[204]");
    assert!(host.stop().success());
}

#[test]
fn a_note_survives_a_crash_and_a_restore_but_not_a_copy() {
    let lab = Lab::new("journal");
    let (puppet, _host) = lab.start(json!({}));
    let subject = lab
        .create(puppet.subject("s", json!([["note", "id", "7"], ["note", "gone", "x"], ["note", "gone"], ["crash"]])));
    lab.await_reason(&subject, "Trapped");
    let read = json!([["journal", "id"], ["journal", "gone"], ["note", "id", "7"], ["report"]]);
    let writes = lab.writes(|| {
        lab.direct(&subject, read.clone());
        lab.await_seen(&subject, json!(["7", null]));
    });
    assert_eq!(writes, ["update puppets/status"], "a note that says the same costs nothing");

    let backup = json!({"metadata": {"annotations": lab.get(&subject)["metadata"]["annotations"]}});
    lab.delete(&subject);
    for (name, seen) in [("s", json!(["7"])), ("copy", json!([null]))] {
        lab.await_seen(
            &lab.create(with(puppet.subject(name, json!([["journal", "id"], ["report"]])), backup.clone())),
            seen,
        );
    }
    lab.direct(&subject, json!([["note", "big", "x".repeat(40_000)]]));
    assert_contains(&lab.await_reason(&subject, "LimitExceeded"), "journal limit of 32 KiB");
}

/// A subject whose call waits for the answer to a request, and will then note that and send another.
struct Noting {
    host: Host,
    subject: Value,
    gate: Gate,
    lab: Lab,
}

impl Noting {
    fn new(name: &str, controller: Value) -> Self {
        let (lab, gate) = (Lab::new(name), Gate::closed());
        let puppet = Puppet::new(&lab, "p", controller);
        let host = lab.run(&[&puppet.file], &gate.flags());
        let steps = json!([
            ["stop-if-noted", "id"],
            ["note", "began", "yes"],
            ["http", "POST", gate.url("/before")],
            ["note", "id", "7"],
            ["http", "POST", gate.url("/after")],
        ]);
        let subject = lab.create(with(puppet.subject("s", steps), json!({"spec": {"finalize": [["journal", "id"]]}})));
        gate.await_arrivals(1);
        Self { host, subject, gate, lab }
    }

    /// Lets the call go on, and returns all requests once the subject is ready.
    fn finish(&self) -> Vec<String> {
        self.gate.open();
        self.lab.await_ready(&self.subject);
        self.gate.requests()
    }

    fn journal_key(&self) -> String {
        format!("{}-p.plugins.peapod.dev/main", self.lab.name)
    }

    fn journal(&self) -> Value {
        text(&self.lab.get(&self.subject)["metadata"]["annotations"][self.journal_key()]).parse().unwrap()
    }
}

#[test]
fn a_note_lands_although_someone_wrote_the_status_meanwhile() {
    let noting = Noting::new("note-status", json!({}));
    noting.lab.patch_status(&noting.subject, json!({"count": 1}));
    assert_eq!(noting.finish(), ["POST /before", "POST /after"]);
    assert_eq!(noting.journal()["notes"]["id"], "7");
}

#[test]
fn a_note_lands_although_someone_wrote_a_label_meanwhile() {
    let noting = Noting::new("note-label", json!({}));
    noting.lab.patch(&noting.subject, json!({"metadata": {"labels": {"theirs": "yes"}}}));
    assert_eq!(noting.finish(), ["POST /before", "POST /after"]);
    assert_eq!(noting.journal()["notes"]["id"], "7");
    assert_eq!(noting.lab.get(&noting.subject)["metadata"]["labels"]["theirs"], "yes");
}

/// Or `finalize` would not know what there is to clean up.
#[test]
fn a_note_lands_although_the_subjects_deletion_began_meanwhile() {
    let Noting { host, subject, gate, lab } = &Noting::new("note-deleted", json!({"finalizer": true}));
    lab.delete(subject);
    gate.open();
    let seen = eventually("it is finalized", || {
        host.messages("DEBUG").into_iter().find(|message| message.starts_with("finalize saw"))
    });
    assert_eq!(seen, r#"finalize saw ["7"]"#);
    lab.await_gone(subject);
}

#[test]
fn a_note_on_a_subject_that_has_changed_ends_the_call() {
    let noting = Noting::new("stale-note", json!({}));
    noting.lab.direct(&noting.subject, json!([]));
    assert_eq!(noting.finish(), ["POST /before"]);
    assert_eq!(noting.journal()["notes"]["id"], Value::Null);
}

#[test]
fn a_note_in_a_journal_that_has_changed_ends_the_call() {
    let noting = Noting::new("note-journal", json!({}));
    let theirs = with(noting.journal(), json!({"notes": {"id": "theirs"}}));
    noting.lab.patch(&noting.subject, json!({"metadata": {"annotations": {noting.journal_key(): theirs.to_string()}}}));
    assert_eq!(noting.finish(), ["POST /before"]);
    assert_eq!(noting.journal(), theirs);
}
