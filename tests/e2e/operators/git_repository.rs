use std::sync::{Arc, Mutex};

use super::serve_with;
use crate::lab::*;

/// Gitea delivers nothing to loopback, and these tests cause no event anyway.
const HOOK: &str = "http://127.0.0.1/ours";

fn serve(lab: &Lab, origin: &str) -> Host {
    serve_with(lab, &["git-repository"], &["--namespace", &lab.name, "--allow-http", origin])
}

fn store_token(lab: &Lab, gitea: &Gitea) {
    lab.create(with(named("Secret", "gitea"), json!({"stringData": {"token": format!("{}\n", gitea.token)}})));
}

fn hook_urls(gitea: &Gitea, repository: &str) -> Vec<String> {
    let hooks = gitea.get(&format!("repos/{repository}/hooks"));
    hooks.as_array().into_iter().flatten().map(|hook| text(&hook["config"]["url"]).to_owned()).collect()
}

#[test]
fn a_repository_is_made_repaired_and_deleted_by_its_policy() {
    let lab = Lab::new("git");
    let gitea = Gitea::start(&lab);
    let address = gitea.address;
    let proxy = Server::start(move |request| exchange(address, request).ok());
    gitea.call("POST orgs", json!({"username": "team"}));
    gitea.call("POST orgs/team/repos", json!({"name": "theirs"}));
    let mut host = serve(&lab, &proxy.origin);
    lab.apply_example("git-repository");
    let repository = |name, spec: Value| {
        lab.create(with(
            named("Repository", name),
            json!({"spec": with(json!({"server": proxy.origin, "owner": "team", "intervalSeconds": 1}), spec)}),
        ))
    };
    let webhooks = json!([{"url": HOOK, "events": ["push", "pull_request", "issues"], "secret": "signing"}]);
    let site =
        repository("site", json!({"description": "ours \"é\"", "webhooks": webhooks, "deletionPolicy": "Delete"}));
    assert_eq!(lab.await_reason(&site, "Waiting"), "Secret gitea has no key token yet");
    store_token(&lab, &gitea);
    let signing = lab.create(with(named("Secret", "signing"), json!({"stringData": {"secret": "first"}})));
    assert_eq!(lab.await_ready(&site)["status"]["id"], gitea.get("repos/team/site")["id"]);
    assert_contains(&lab.await_reason(&named("Repository", "shop"), "Stalled"), "--allow-http https://git.example.com");

    let before = proxy.requests().len();
    eventually("it looks again", || proxy.requests().len() > before + 4);
    assert!(proxy.requests()[before..].iter().all(|request| request.starts_with("GET ")), "{:?}", proxy.requests());
    let hook_id = || gitea.get("repos/team/site/hooks")[0]["id"].clone();
    let first = hook_id();
    lab.patch(&signing, json!({"stringData": {"secret": "second"}}));
    eventually("the webhook is replaced", || hook_id() != first);

    host.stop();
    gitea.call(&format!("PATCH repos/team/site/hooks/{}", hook_id()), json!({"active": false}));
    gitea.call(
        "POST repos/team/site/hooks",
        json!({"type": "gitea", "config": {"url": "http://127.0.0.1/theirs", "content_type": "json"}}),
    );
    gitea.call("PATCH repos/team/site", json!({"name": "renamed", "description": "drifted", "private": false}));
    let host = serve(&lab, &proxy.origin);
    let is_repaired =
        |live: Value| live["name"] == "site" && live["description"] == "ours \"é\"" && live["private"] == true;
    eventually("drift is repaired", || {
        is_repaired(
            gitea
                .get("orgs/team/repos")
                .as_array()
                .unwrap()
                .iter()
                .find(|live| live["name"] != "theirs")
                .unwrap()
                .clone(),
        )
    });
    eventually("the webhook is repaired", || hook_urls(&gitea, "team/site") == ["http://127.0.0.1/theirs", HOOK]);
    gitea.call("PATCH repos/team/site", json!({"description": "drifted again"}));
    eventually("the timer repairs it", || is_repaired(gitea.get("repos/team/site")));
    lab.patch(&site, json!({"spec": {"webhooks": []}}));
    eventually("only our webhook goes", || hook_urls(&gitea, "team/site") == ["http://127.0.0.1/theirs"]);

    let (squatter, kept) = (repository("theirs", json!({"deletionPolicy": "Delete"})), repository("kept", json!({})));
    assert_contains(&lab.await_reason(&squatter, "Stalled"), "exists already");
    lab.await_ready(&kept);
    for subject in [&site, &squatter, &kept] {
        lab.delete(subject);
        lab.await_gone(subject);
    }
    assert_eq!(
        ["site", "theirs", "kept"].map(|name| gitea.get(&format!("repos/team/{name}")).is_object()),
        [false, true, true]
    );
    assert!(!host.log().contains(&gitea.token));
}

#[test]
fn killing_the_host_between_a_create_and_its_record_leaves_no_duplicate() {
    let lab = Lab::new("git-crash");
    let gitea = Gitea::start(&lab);
    store_token(&lab, &gitea);
    let (address, withheld) = (gitea.address, Arc::new(Mutex::new(Vec::new())));
    let posts = withheld.clone();
    // Every creation reaches Gitea, and its reply never comes back.
    let proxy = Server::start(move |request| {
        let (reply, mut posts) = (exchange(address, request).ok(), posts.lock().unwrap());
        posts.extend(request.strip_prefix("POST ").map(|rest| rest.split(' ').next().unwrap().to_owned()));
        reply.filter(|_| !request.starts_with("POST "))
    });
    let mut host = serve(&lab, &proxy.origin);
    let spec =
        json!({"server": proxy.origin, "owner": "robot", "webhooks": [{"url": HOOK}], "deletionPolicy": "Delete"});
    let subject = lab.create(with(named("Repository", "site"), json!({"spec": spec})));
    for created in 1..=2 {
        eventually("Gitea has acted", || withheld.lock().unwrap().len() == created);
        drop(host);
        host = serve(&lab, &proxy.origin);
    }
    lab.await_ready(&subject);
    assert_eq!(*withheld.lock().unwrap(), ["/api/v1/user/repos", "/api/v1/repos/robot/site/hooks"]);
    assert_eq!(hook_urls(&gitea, "robot/site"), [HOOK]);
    lab.delete(&subject);
    lab.await_gone(&subject);
    assert_eq!(gitea.get("user/repos"), json!([]), "it was known to be ours");
}
