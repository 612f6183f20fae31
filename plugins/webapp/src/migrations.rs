//! Which versions have been migrated to. The journal is the record, since a Job can be deleted.

use peapod_sdk::prelude::*;

use crate::{App, children::VERSION};

const NOTE: &str = "migrated";
/// The oldest are forgotten beyond this, to stay within the journal's limit.
const REMEMBERED: usize = 1000;

pub struct History {
    /// Hashes of the versions, oldest first.
    succeeded: Vec<String>,
    running: Vec<String>,
}

impl History {
    pub fn has_run(&self, version: &str) -> bool {
        self.succeeded.contains(&hash(version))
    }

    pub fn running_other_than(&self, version: &str) -> Option<&String> {
        self.running.iter().find(|running| *running != version)
    }
}

/// Records the Jobs that have succeeded, which lets them be pruned, and keeps the rest: a running
/// migration must not be cut short, and a failed one must not run again unless someone deletes its Job.
pub fn settle(cx: &App) -> History {
    let succeeded = cx.note(NOTE).unwrap_or_default().split_whitespace().map(str::to_owned).collect();
    let mut history = History { succeeded, running: Vec::new() };
    for job in cx.children(JOB) {
        let Some(version) = job.annotation(VERSION).filter(|version| !history.has_run(version)) else { continue };
        // Not `readiness`: a finished Job counts even while it is being deleted.
        let ended = |how: &str| job.condition(how).is_some_and(|condition| condition["status"] == "True");
        if ended("Complete") {
            history.succeeded.push(hash(version));
            cx.set_note(NOTE, &history.succeeded[history.succeeded.len().saturating_sub(REMEMBERED)..].join(" "));
        } else {
            cx.keep(JOB, job.name());
            history.running.extend((!ended("Failed")).then(|| version.to_owned()));
        }
    }
    history
}
