//! A repository's webhooks. The server allows two for one URL, so each is looked for before it is made.

use std::collections::{BTreeMap, BTreeSet};

use peapod_sdk::prelude::*;

use crate::{
    Repo,
    api::Webhook,
    gitea::{Gitea, Live},
};

/// For each webhook of ours, the hash of its URL and the version of its Secret. The server never
/// shows a signing secret, so only this tells that it has changed. While one is being created, the
/// version is followed by `>` and the id of the webhook that it replaces.
const NOTE: &str = "webhooks";
const UNSIGNED: &str = "none";
const MAX_PAGES: u32 = 20;

#[derive(Deserialize)]
struct Hook {
    id: u64,
    active: bool,
    events: Option<BTreeSet<String>>,
    config: BTreeMap<String, String>,
}

pub fn converge(cx: &Repo, gitea: &Gitea, repository: &Live) -> Result {
    let noted = cx.note(NOTE).unwrap_or_default();
    let mut ours: BTreeMap<String, String> = noted
        .split(' ')
        .filter_map(|pair| pair.split_once('='))
        .map(|(url, version)| (url.into(), version.into()))
        .collect();
    let save = |ours: &BTreeMap<String, String>| {
        cx.set_note(NOTE, &ours.iter().map(|(url, version)| format!("{url}={version}")).collect::<Vec<_>>().join(" "))
    };
    let path = format!("{}/hooks", repository.path()?);
    let live = list(gitea, &path)?;
    let at = |url: &str| {
        live.iter().filter(|hook| hook.config.get("url").is_some_and(|own| hash(own) == url)).collect::<Vec<_>>()
    };
    let delete = |hook: &&Hook| {
        gitea.send("DELETE", &format!("{path}/{}", hook.id), None)?.success("delete a webhook").map(drop)
    };

    for wanted in &cx.spec.webhooks {
        let (url, (secret, version)) = (hash(&wanted.url), signing_secret(cx, wanted)?);
        let (existing, noted) = (at(&url), ours.get(&url).map_or("", String::as_str));
        if noted == version && matches!(existing.as_slice(), [only] if agrees(only, wanted)) {
            continue;
        }
        // Ids only grow, so a webhook newer than the noted one is from a creation whose reply was lost.
        let newest = existing.iter().max_by_key(|hook| hook.id);
        let after = noted.strip_prefix(&format!("{version}>")).and_then(|id| id.parse::<u64>().ok());
        let created = newest.filter(|hook| after.is_some_and(|after| hook.id > after) && agrees(hook, wanted));
        if created.is_none() {
            ours.insert(url.clone(), format!("{version}>{}", newest.map_or(0, |hook| hook.id)));
            save(&ours);
            let config = json!({"url": wanted.url, "content_type": "json", "secret": secret});
            let body = json!({"type": "gitea", "active": true, "events": wanted.events, "config": config});
            gitea.send("POST", &path, Some(body))?.success("create a webhook")?;
        }
        // The old one goes last, so that no event is missed.
        existing.iter().filter(|hook| created.is_none_or(|created| created.id != hook.id)).try_for_each(delete)?;
        ours.insert(url, version);
        save(&ours);
    }

    let wanted: BTreeSet<String> = cx.spec.webhooks.iter().map(|wanted| hash(&wanted.url)).collect();
    for url in ours.keys().filter(|url| !wanted.contains(*url)).cloned().collect::<Vec<_>>() {
        at(&url).iter().try_for_each(delete)?;
        ours.remove(&url);
        save(&ours);
    }
    Ok(())
}

/// The server may make pages smaller than was asked, so only its count or an empty page is the end.
fn list(gitea: &Gitea, path: &str) -> Result<Vec<Hook>> {
    let mut hooks = Vec::new();
    for page in 1..=MAX_PAGES {
        let reply = gitea.send("GET", &format!("{path}?limit=50&page={page}"), None)?.success("list the webhooks")?;
        let found: Vec<Hook> = reply.json()?;
        let was_last =
            found.is_empty() || reply.header("x-total-count") == Some(&(hooks.len() + found.len()).to_string());
        hooks.extend(found);
        if was_last {
            return Ok(hooks);
        }
    }
    stalled("the repository has too many webhooks to list: delete some")
}

fn signing_secret(cx: &Repo, webhook: &Webhook) -> Result<(String, String)> {
    let Some(name) = &webhook.secret else { return Ok((String::new(), UNSIGNED.into())) };
    let missing = format!("Secret {name} has no key secret yet");
    let secret = cx.get(SECRET, name).or_wait(&missing)?;
    Ok((secret.data("secret").or_wait(&missing)?, hash(&secret["metadata"]["resourceVersion"])))
}

/// The server spells `issues` and `pull_request` out as several events each.
fn agrees(hook: &Hook, wanted: &Webhook) -> bool {
    let family = |event: &'_ String| match event {
        event if event.starts_with("issue") => "issues".to_owned(),
        event if event.starts_with("pull_request") => "pull_request".to_owned(),
        event => event.clone(),
    };
    hook.active && json!(hook.events.iter().flatten().map(family).collect::<BTreeSet<_>>()) == json!(wanted.events)
}
