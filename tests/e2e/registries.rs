//! `push`, `pull` and references, against real registries and clients, and against servers that misbehave.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
};

use peapod_host::model::text::sha256;

use crate::lab::*;

fn hex(pinned: &str) -> &str {
    pinned.split_once("@sha256:").unwrap().1
}

/// Each program pulls what the other pushed. `client` gives one that is logged in.
fn trade_with_oras(repository: &str, folder: &Path, client: impl Fn(&str) -> Command) {
    let (greeting, website) = (built("plugins/greeting"), built("plugins/website"));
    let oras = |arguments: &[&str]| succeed(client("oras").args(arguments).arg("--plain-http").current_dir(folder));
    let pinned =
        succeed(client("peapod").arg("push").arg(&greeting).arg(format!("{repository}:ours"))).trim().to_owned();
    oras(&["pull", &pinned]);
    assert!(fs::read(folder.join("plugin.wasm")).unwrap() == fs::read(&greeting).unwrap());
    let manifest: Value = oras(&["manifest", "fetch", &pinned]).parse().unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config: Value = oras(&["manifest", "fetch-config", &pinned]).parse().unwrap();
    assert_eq!([&config["os"], &config["layerDigests"][0]], [&json!("wasip2"), &manifest["layers"][0]["digest"]]);
    assert!(config["component"]["exports"].as_array().unwrap().contains(&json!("reconcile")));

    let theirs = format!("{repository}:theirs");
    fs::copy(&website, folder.join("site.wasm")).unwrap();
    fs::write(folder.join("wasm-config.json"), "{}").unwrap();
    oras(&[
        "push",
        &theirs,
        "--config",
        "wasm-config.json:application/vnd.wasm.config.v0+json",
        "site.wasm:application/wasm",
    ]);
    succeed(client("peapod").args(["pull", &theirs, "-o"]).arg(folder.join("pulled.wasm")));
    assert!(fs::read(folder.join("pulled.wasm")).unwrap() == fs::read(&website).unwrap());
}

#[test]
fn oras_and_peapod_read_each_other_behind_basic_auth() {
    let registry = Registry::private();
    trade_with_oras(&registry.name("ops/plugin"), registry.folder.path(), |program| registry.client(program));
    let reference = registry.name("ops/plugin:ours");
    assert_contains(&fail(peapod().args(["inspect", &reference]), 1), "docker login");

    let config = registry.folder.path().join("config.json");
    fs::write(&config, Registry::login(&registry.host, "not-the-password")).unwrap();
    let refusal = fail(registry.client("peapod").arg("push").arg(built("plugins/greeting")).arg(&reference), 1);
    assert!(refusal.contains("401") && !refusal.contains("not-the-password"), "{refusal}");

    let helper = registry.folder.path().join("docker-credential-test");
    let answer = json!({"Username": "robot", "Secret": Registry::PASSWORD});
    fs::write(&helper, format!("#!/bin/sh\nread -r _\necho '{answer}'")).unwrap();
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(&config, format!("\u{feff}{}\r\n", json!({"credHelpers": {&registry.host: "test"}}))).unwrap();
    assert_contains(
        &succeed(registry.client("peapod").env("PATH", registry.folder.path()).args(["inspect", &reference])),
        "greeting",
    );
}

#[test]
fn oras_and_peapod_read_each_other_behind_token_auth() {
    let lab = Lab::new("token-auth");
    let gitea = Gitea::start(&lab);
    fs::write(lab.file("config.json"), Registry::login(&gitea.address.to_string(), &gitea.token)).unwrap();
    let client = |program: &str| {
        let mut command = if program == "peapod" { peapod() } else { isolated(Command::new(program)) };
        command.env("DOCKER_CONFIG", lab.file(""));
        command
    };
    let repository = format!("{}/robot/plugin", gitea.address);
    trade_with_oras(&repository, &lab.file(""), client);
    assert_contains(&fail(peapod().arg("push").arg(built("plugins/greeting")).arg(&repository), 1), "401");
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_named() {
    let file = |name: &str| CLUSTER.folder.join(name);
    let registry =
        Registry::start(json!({"http": {"tls": {"certificate": file("server.crt"), "key": file("server.key")}}}));
    let reference = registry.name("greeting:1");
    let push = || {
        let mut push = peapod();
        push.arg("push").arg(built("plugins/greeting")).arg(&reference);
        push
    };
    assert_contains(&fail(&mut push(), 1), "--registry-ca");
    succeed(push().arg("--registry-ca").arg(file("ca.crt")));
    assert_contains(&succeed(peapod().args(["inspect", &reference, "--registry-ca"]).arg(file("ca.crt"))), "greeting");
}

#[test]
fn the_same_bytes_give_the_same_digest_and_every_command_takes_a_reference() {
    let (lab, registry, greeting) = (Lab::new("references"), Registry::open(), built("plugins/greeting"));
    let pinned = registry.push(&greeting, "a:1");
    assert_eq!(hex(&pinned), hex(&registry.push(Path::new(&pinned), "b:2")));

    let project = project("plugins/greeting");
    assert_contains(&succeed(peapod().args(["inspect", &registry.name("a:1")])), &pinned);
    assert_contains(&succeed(peapod().args(["graph", &pinned])), "ConfigMap");
    assert_contains(&succeed(peapod().args(["render", &pinned]).arg(project.join("example.yaml"))), "Hello, World!");
    succeed(peapod().arg("test").arg(&project).args(["--plugin", &pinned]));
    let _host = lab.run(&[Path::new(&pinned)], &[]);
    lab.apply_example("greeting");
    lab.await_ready(&named("Greeting", "hello"));
    succeed(&mut lab.peapod(&["diff", &pinned, "-n", &lab.name]));
    assert_contains(&succeed(&mut lab.peapod(&["record", &pinned, "-n", &lab.name, "-o", "recorded"])), "recorded");
    assert_contains(&fail(peapod().args(["inspect", &registry.name("a:absent")]), 1), "no such artifact");
}

#[test]
fn cosigns_signatures_pass_in_both_formats_and_no_others_do() {
    let (trusted, stranger) = (Signer::generate(), Signer::generate());
    for (bundled, suffix) in [(true, ""), (false, ".sig")] {
        let registry = Registry::private();
        let [signed, other] = ["greeting", "website"]
            .map(|name| registry.push(&built(&format!("plugins/{name}")), &format!("ops:{name}")));
        let pull = |reference: &str| {
            let mut pull = registry.client("peapod");
            pull.args(["pull", reference, "-o", "out.wasm", "--verify-key"]).arg(trusted.public_key());
            pull
        };
        assert_contains(&fail(&mut pull(&signed), 1), "it has no signature");
        stranger.sign(&registry, &signed, bundled);
        assert_contains(&fail(&mut pull(&signed), 1), "none of its signatures is by a trusted key");
        assert!(!registry.folder.path().join("out.wasm").exists());
        trusted.sign(&registry, &signed, bundled);
        succeed(&mut pull(&registry.name("ops:greeting")));

        let [from, to] = [&signed, &other].map(|pinned| format!("sha256-{}{suffix}", hex(pinned)));
        succeed(registry.client("oras").args(["tag", "--plain-http", &registry.name(&format!("ops:{from}")), &to]));
        assert_contains(&fail(&mut pull(&other), 1), "made for another artifact");
    }
}

#[test]
fn a_mirror_is_asked_first_and_the_registry_if_it_has_nothing() {
    let (origin, mirror) = (Registry::open(), Registry::open());
    origin.push(&built("plugins/greeting"), "ops/p:1");
    let flag = format!("--registry-mirror={}={}/cache", origin.host, mirror.host);
    let inspect = || succeed(peapod().args(["inspect", &origin.name("ops/p:1"), &flag]));
    assert!(inspect().starts_with("greeting"));
    mirror.push(&built("plugins/website"), "cache/ops/p:1");
    assert!(inspect().starts_with("website"));
}

/// Pulls from a server that describes "component" with this size, and answers for it with `blob`.
fn pull_from(
    size: usize,
    blob: impl Fn() -> Option<String> + Send + Sync + 'static,
    suffix: &str,
) -> (Server, Command) {
    let layer =
        json!({"mediaType": "application/wasm", "digest": format!("sha256:{}", sha256(b"component")), "size": size});
    let manifest = json!({"layers": [layer]}).to_string();
    let server =
        Server::start(move |request| if request.contains("/manifests/") { reply("200 OK", &manifest) } else { blob() });
    let mut pull = peapod();
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pulled-from-a-mock");
    pull.args(["pull", &format!("{}/p{suffix}", server.origin.trim_start_matches("http://")), "-o"]).arg(output);
    (server, pull)
}

#[test]
fn a_registry_that_lies_floods_or_hangs_is_refused() {
    let refusal =
        |size, body: &'static str, suffix: &str| fail(&mut pull_from(size, move || reply("200 OK", body), suffix).1, 1);
    assert_contains(&refusal(9, "tampered!", ":1"), "do not match their digest");
    assert_contains(&refusal(9, "component", &format!("@sha256:{}", sha256(b"other"))), "do not match their digest");
    assert_contains(&refusal(9, "component and more", ":1"), "more than the limit");
    assert_contains(&refusal(1 << 30, "component", ":1"), "larger than the limit of 128 MiB");
    assert_contains(&fail(pull_from(9, || None, ":1").1.arg("--registry-timeout=1s"), 1), "--registry-timeout");
}

#[test]
fn a_busy_registry_is_asked_again_but_no_sooner_than_it_says() {
    let asked = AtomicUsize::new(0);
    let busy_twice = move || {
        if asked.fetch_add(1, Ordering::Relaxed) < 2 {
            reply("429 Busy\r\nretry-after: 1", "")
        } else {
            reply("200 OK", "component")
        }
    };
    let (server, mut pull) = pull_from(9, busy_twice, ":1");
    let start = std::time::Instant::now();
    succeed(&mut pull);
    assert_eq!(server.requests().len(), 4);
    assert!(start.elapsed().as_secs() >= 2);

    let (server, mut pull) = pull_from(9, || reply("503 Busy\r\nretry-after: 900", ""), ":1");
    assert_contains(&fail(&mut pull, 1), "try again in 900s");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_password_follows_no_redirect_to_another_host() {
    let store = Server::start(|request| match request {
        _ if request.contains("authorization") => reply("400 Leaked", ""),
        _ if request.starts_with("GET /first") => reply("307 Moved\r\nlocation: /second", ""),
        _ => reply("200 OK", "component"),
    });
    let moved = format!("307 Moved\r\nlocation: {}/first", store.origin);
    let layer =
        json!({"mediaType": "application/wasm", "digest": format!("sha256:{}", sha256(b"component")), "size": 9});
    let registry = Server::start(move |request| match request {
        _ if !request.contains("authorization") => reply("401 Who\r\nwww-authenticate: Basic realm=\"test\"", ""),
        _ if request.contains("/manifests/") => reply("200 OK", &json!({"layers": [layer]}).to_string()),
        _ => reply(&moved, ""),
    });
    let (folder, host) = (tempfile::tempdir().unwrap(), registry.origin.trim_start_matches("http://"));
    fs::write(folder.path().join("config.json"), Registry::login(host, "password")).unwrap();
    succeed(
        peapod().args(["pull", &format!("{host}/p:1"), "-o"]).arg(folder.path()).env("DOCKER_CONFIG", folder.path()),
    );
    assert_eq!(store.requests(), ["GET /first", "GET /second"]);
}

#[test]
fn a_push_gives_its_password_to_no_other_host_and_survives_a_busy_token_service() {
    let store = Server::start(|request| match request {
        _ if request.contains("authorization") => reply("400 Leaked", ""),
        _ if request.starts_with("PUT /first") => reply("307 Moved\r\nlocation: second", ""),
        _ => reply("201 Created", ""),
    });
    let is_busy = std::sync::atomic::AtomicBool::new(true);
    let tokens = Server::start(move |request| {
        match request.contains("pull%2Cpush") && !is_busy.swap(false, Ordering::Relaxed) {
            true => reply("200 OK", r#"{"token": "granted"}"#),
            false => reply("503 Busy", ""),
        }
    });
    let (elsewhere, realm) = (format!("location: {}/first", store.origin), tokens.origin.clone());
    // Only writes are challenged.
    let registry = Server::start(move |request| match request.split(' ').next() {
        Some("HEAD") => reply("404 Absent", ""),
        _ if !request.contains("Bearer granted") => {
            reply(&format!("401 Who\r\nwww-authenticate: Bearer realm=\"{realm}\""), "")
        }
        Some("POST") => reply(&format!("202 Accepted\r\n{elsewhere}"), ""),
        _ => reply(&format!("307 Moved\r\n{elsewhere}"), ""),
    });
    let (folder, host) = (tempfile::tempdir().unwrap(), registry.origin.trim_start_matches("http://"));
    fs::write(folder.path().join("config.json"), Registry::login(host, "password")).unwrap();
    succeed(
        peapod()
            .arg("push")
            .arg(built("plugins/uid-stamp"))
            .arg(format!("{host}/p:1"))
            .env("DOCKER_CONFIG", folder.path()),
    );
    assert_eq!(store.requests().iter().filter(|request| *request == "PUT /second").count(), 3);
}

#[test]
fn a_signature_is_found_on_a_later_page_of_referrers_among_attestations() {
    let (registry, signer) = (Registry::open(), Signer::generate());
    let pinned = registry.push(&built("plugins/greeting"), "ops:1");
    signer.sign(&registry, &pinned, true);
    let tag = format!("sha256-{}", hex(&pinned));
    let index: Value = succeed(registry.client("oras").args([
        "manifest",
        "fetch",
        "--plain-http",
        &registry.name(&format!("ops:{tag}")),
    ]))
    .parse()
    .unwrap();
    let other = |digest: String| json!({"mediaType": "x", "size": 1, "digest": digest, "annotations": {"dev.sigstore.bundle.predicateType": "sbom"}});
    let others = (0..70).map(|count| other(format!("sha256:{count:064}"))).chain([other("sha512:00".into())]);
    let second =
        json!({"manifests": Value::from_iter([index["manifests"][0].clone()].into_iter().chain(others))}).to_string();
    let real = registry.host.clone();
    let front = Server::start(move |request| match request.split(' ').nth(1).unwrap() {
        path if path.ends_with("?page=2") => reply("200 OK", &second),
        path if path.contains("/referrers/") => reply(&format!("200 OK\r\nlink: <{path}?page=2>; rel=\"next\""), "{}"),
        path if path.ends_with(&tag) => reply("404 Absent", ""),
        path => reply(&format!("307 Moved\r\nlocation: http://{real}{path}"), ""),
    });
    let reference = format!("{}/ops:1", front.origin.trim_start_matches("http://"));
    succeed(peapod().args(["inspect", &reference, "--verify-key"]).arg(signer.public_key()));
}
