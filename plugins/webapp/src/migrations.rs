//! Which versions have been migrated to. The journal is the record, since a Job can be deleted.

use peapod_sdk::prelude::*;

use crate::{App, children::VERSION};

const NOTE: &str = "migrated";
/// The oldest are forgotten beyond this, to stay within the journal's limit.
const REMEMBERED: usize = 1000;
/// On a WebApp: any new value lets a migration whose outcome is unknown run again.
const AGAIN: &str = "examples.peapod.dev/migrate-again";

pub struct History {
    /// Hashes of the versions, oldest first.
    succeeded: Vec<String>,
    running: Vec<Object>,
}

impl History {
    pub fn has_run(&self, version: &str) -> bool {
        self.succeeded.contains(&hash(version))
    }

    pub fn wait_for_others(&self, version: Option<&str>) -> Result {
        match self.running.iter().find(|job| job.annotation(VERSION) != version) {
            Some(job) => waiting(format!("Job {} must finish first; if it never will, delete it", job.name())),
            None => Ok(()),
        }
    }

    /// A Job that vanished before it was seen to end may have done its work.
    pub fn check_not_lost(&self, cx: &App) -> Result {
        if self.running.is_empty() && cx.note(&running_note(&cx.spec.version)).as_deref() == Some(permission(cx)) {
            return stalled(format!(
                "the migration's Job was deleted before its outcome was known: to run it again, give the annotation {AGAIN} a new value"
            ));
        }
        Ok(())
    }
}

/// Records what has become of each Job, and removes those that succeeded. One that failed stays, so that
/// it runs again only if someone deletes it.
pub fn settle(cx: &App) -> History {
    let succeeded = cx.note(NOTE).unwrap_or_default().split_whitespace().map(str::to_owned).collect();
    let mut history = History { succeeded, running: Vec::new() };
    for job in cx.children(JOB) {
        let Some(version) = job.annotation(VERSION) else { continue };
        // Not `readiness`: a finished Job counts even while it is being deleted.
        let ended = |how: &str| job.condition(how).is_some_and(|condition| condition["status"] == "True");
        if !ended("Complete") && !ended("Failed") {
            cx.set_note(&running_note(version), permission(cx));
            history.running.push(job);
            continue;
        }
        if ended("Complete") {
            history.succeeded.extend((!history.has_run(version)).then(|| hash(version)));
            cx.set_note(NOTE, &history.succeeded[history.succeeded.len().saturating_sub(REMEMBERED)..].join(" "));
            cx.remove(&job);
        }
        cx.erase_note(&running_note(version));
    }
    history
}

fn running_note(version: &str) -> String {
    format!("running {version}")
}

fn permission(cx: &App) -> &str {
    cx.subject.annotation(AGAIN).unwrap_or_default()
}
