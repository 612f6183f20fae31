//! Runs a web application, migrating its database once for each version.

mod api;
mod children;
mod migrations;
#[cfg(test)]
mod tests;

use peapod_sdk::{Stop, prelude::*};

use self::api::{Phase, Status, WebApp};

type App = Context<WebApp, Status>;

plugin!(
    Controller::new(Crd::new("examples.peapod.dev/v1", "WebApp").column("Serving", ".status.version"), reconcile)
        .finalizer(back_up)
        .states::<Phase>()
        .owns(JOB)
        .owns(DEPLOYMENT)
        .owns(SERVICE)
        .reads(NAMESPACE)
);

fn reconcile(cx: &App) -> Result {
    let result = cx.steps(&[("Migrated", &migrate), ("Deployed", &deploy)]);
    match result {
        Ok(()) => cx.enter(Phase::Ready),
        Err(Stop::Stalled(_)) => cx.enter(Phase::Failed),
        Err(_) => {}
    }
    result
}

fn migrate(cx: &App) -> Result {
    cx.enter(Phase::Migrating);
    let history = migrations::settle(cx);
    let Some(command) = cx.spec.migrate.as_ref().filter(|_| !history.has_run(&cx.spec.version)) else { return Ok(()) };
    history.wait_for_others(Some(&cx.spec.version))?;
    history.check_not_lost(cx)?;
    cx.ensure_ready_with(
        children::migration(cx, command),
        Options::new().update(Update::Never).prune(Prune::AfterFinalize),
    )
}

fn deploy(cx: &App) -> Result {
    cx.enter(Phase::Deploying);
    // The version that fits the database, for a backup: the spec may by then name one that failed to migrate.
    cx.set_note("image", &children::image(cx));
    cx.ensure(children::service(cx));
    cx.ensure_ready(children::deployment(cx))?;
    cx.set_status(Status { version: cx.spec.version.clone() });
    Ok(())
}

fn back_up(cx: &App) -> Result {
    if cx.namespace_is_terminating() {
        cx.log(Level::Warn, "nothing is awaited or backed up, because the whole namespace is being deleted");
        return Ok(());
    }
    migrations::settle(cx).wait_for_others(None)?;
    let (Some(command), Some(image)) = (&cx.spec.backup, cx.note("image")) else { return Ok(()) };
    let uid = cx.subject["metadata"]["uid"].to_string();
    if cx.note("backedUp").as_ref() == Some(&uid) {
        return Ok(());
    }
    cx.enter(Phase::BackingUp);
    cx.ensure_ready_with(children::backup(cx, &image, command), Update::Never)?;
    // The Job is deleted before the WebApp is let go, and a crash between the two must not repeat it.
    cx.set_note("backedUp", &uid);
    Ok(())
}
