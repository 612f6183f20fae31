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

#[test]
fn a_note_on_a_subject_that_has_changed_ends_the_call() {
    let lab = Lab::new("stale-note");
    let (open, gate) = std::sync::mpsc::channel::<()>();
    let (gate, entered) = (std::sync::Mutex::new(gate), std::sync::Arc::new(std::sync::Barrier::new(2)));
    let in_call = entered.clone();
    let server = Server::start(move |request| {
        if request.starts_with("GET /pause") {
            in_call.wait();
            gate.lock().unwrap().recv().unwrap();
        }
        reply("200 OK", "")
    });
    let puppet = Puppet::new(&lab, "p", json!({}));
    let _host = lab.run(&[&puppet.file], &["--allow-http", &server.origin]);
    let steps = json!([
        ["http", "GET", format!("{}/pause", server.origin)],
        ["note", "id", "stale"],
        ["http", "POST", server.origin]
    ]);
    let subject = lab.create(puppet.subject("s", steps));
    entered.wait();
    lab.direct(&subject, json!([["journal", "id"], ["report"]]));
    open.send(()).unwrap();
    lab.await_seen(&subject, json!([null]));
    assert_eq!(server.requests(), ["GET /pause"]);
}
