//! Keeps a repository and its webhooks on a Gitea server: get, compare, change.

mod api;
mod gitea;
#[cfg(test)]
mod tests;
mod webhooks;

use std::time::Duration;

use peapod_sdk::{http::Failure, prelude::*};

use self::{
    api::{DeletionPolicy, Repository, Status},
    gitea::{Gitea, Live},
};

type Repo = Context<Repository, Status>;

/// Notes: the id of the repository that is ours, and the name of one that we may have created.
const ID: &str = "id";
const CREATING: &str = "creating";

plugin!(
    Controller::new(Crd::new("examples.peapod.dev/v1", "Repository").column("URL", ".status.cloneUrl"), reconcile)
        .finalizer(finalize)
        .reads(SECRET)
        .reads(NAMESPACE)
);

fn reconcile(cx: &Repo) -> Result {
    look_again(cx);
    let gitea = Gitea::connect(cx)?;
    let live = match find_ours(cx, &gitea)? {
        Some(live) => live,
        None => acquire(cx, &gitea)?,
    };
    let live = update(cx, &gitea, live)?;
    cx.set_status(Status { id: live.id, clone_url: live.clone_url.clone() });
    webhooks::converge(cx, &gitea, &live)
}

fn finalize(cx: &Repo) -> Result {
    if cx.spec.deletion_policy == DeletionPolicy::Keep || cx.note(ID).or(cx.note(CREATING)).is_none() {
        return Ok(());
    }
    look_again(cx);
    let gitea = Gitea::connect(cx);
    if gitea.is_err() && cx.namespace_is_terminating() {
        cx.log(Level::Warn, "the repository stays on the server, because its token went with the namespace");
        return Ok(());
    }
    let gitea = gitea?;
    if let Some(live) = find_ours(cx, &gitea)? {
        gitea.send("DELETE", &live.path()?, None)?.success("delete the repository")?;
    }
    Ok(())
}

/// Nothing in the cluster changes when the server does.
fn look_again(cx: &Repo) {
    cx.wake_after(Duration::from_secs(cx.spec.interval_seconds.into()));
}

fn name(cx: &Repo) -> &str {
    cx.spec.name.as_deref().unwrap_or(cx.name())
}

/// By id, so that a rename on the server is seen, and a stranger's repository of the same name is not taken for ours.
fn find_ours(cx: &Repo, gitea: &Gitea) -> Result<Option<Live>> {
    if let Some(name) = cx.note(CREATING) {
        let created = gitea.repository(&gitea::path(&cx.spec.owner, &name)?)?;
        created.iter().for_each(|live| record(cx, live));
        return Ok(created);
    }
    let Some(id) = cx.note(ID) else { return Ok(None) };
    match gitea.repository(&format!("repositories/{}", http::escape(&id)?))? {
        Some(live) if !live.owner.login.eq_ignore_ascii_case(&cx.spec.owner) => stalled(format!(
            "the repository was transferred to {}: move it back, or delete this object with the policy Keep",
            live.owner.login
        )),
        live => Ok(live),
    }
}

fn acquire(cx: &Repo, gitea: &Gitea) -> Result<Live> {
    let (owner, name) = (&cx.spec.owner, name(cx));
    let live = match gitea.repository(&gitea::path(owner, name)?)? {
        Some(live) if cx.spec.adopt => live,
        Some(_) => return stalled(format!("{owner}/{name} exists already: choose another name, or set adopt")),
        None => create(cx, gitea)?,
    };
    record(cx, &live);
    Ok(live)
}

/// The intent is noted first, so that a repository whose creation went unrecorded is known as ours.
fn create(cx: &Repo, gitea: &Gitea) -> Result<Live> {
    let collection = gitea.collection(&cx.spec.owner)?;
    // An earlier attempt may still be at work on the server, and be the reason that this one is refused.
    let tried_before = cx.note(CREATING).as_deref() == Some(name(cx));
    cx.set_note(CREATING, name(cx));
    let reply = gitea.send("POST", &collection, Some(settings(cx)));
    let may_exist = reply
        .as_ref()
        .map_or_else(|failure| matches!(failure, Failure::Unknown(_)), |reply| !(300..500).contains(&reply.status));
    if !may_exist && !tried_before {
        cx.erase_note(CREATING);
    }
    reply?.success("create the repository")?.json()
}

fn record(cx: &Repo, live: &Live) {
    cx.set_note(ID, &live.id.to_string());
    cx.erase_note(CREATING);
}

fn update(cx: &Repo, gitea: &Gitea, live: Live) -> Result<Live> {
    if settings(cx) == json!({"name": live.name, "description": live.description, "private": live.private}) {
        return Ok(live);
    }
    cx.event(Severity::Normal, "Updated", "The repository's settings differed from the spec");
    gitea.send("PATCH", &live.path()?, Some(settings(cx)))?.success("update the repository")?.json()
}

fn settings(cx: &Repo) -> Value {
    json!({"name": name(cx), "description": cx.spec.description, "private": cx.spec.private})
}
