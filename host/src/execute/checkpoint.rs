//! Decides, between two writes and with no request, whether the rest of a plan should still be written.

use std::sync::Arc;

use crate::{
    client::{Api, Cached},
    engine::{Deadline, Decision},
    model::{Fault, Object},
};

/// What ends a plan early. Its subject's deletion always does, and so does the end of the plugin or of the lease.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds {
    pub deadline: Option<Deadline>,
    /// An edit of the subject does not end it.
    pub outlasts_edits: bool,
}

pub(super) struct Checkpoint<'a> {
    api: &'a dyn Api,
    decision: &'a Decision,
    bounds: Bounds,
    /// The newest version of the subject that is known to ask for this plan.
    confirmed: Arc<Object>,
    has_removed_subject: bool,
}

impl<'a> Checkpoint<'a> {
    pub fn new(api: &'a dyn Api, decision: &'a Decision, bounds: Bounds) -> Self {
        Self { api, decision, bounds, confirmed: decision.seen.clone(), has_removed_subject: false }
    }

    /// Before a child, an amendment or a removal. `written` is the subject as the host last wrote or read it.
    pub fn pass(&mut self, written: Arc<Object>) -> Result<(), Fault> {
        let cached = self.pass_for_status()?;
        self.bounds.deadline.map_or(Ok(()), Deadline::check)?;
        let Cached::Present(cached) = cached else { return Ok(()) };
        if self.bounds.outlasts_edits || cached.version <= self.confirmed.version {
            return Ok(());
        }
        // The cache may hold only its metadata.
        let later = if written.is_same_version(&cached) { written } else { cached };
        if !self.decision.occasion_stands(&later) || !self.decision.request_stands(&later) {
            return Err(Fault::superseded());
        }
        self.confirmed = later;
        Ok(())
    }

    /// A status is written after the deadline too, to tell of it, and after an edit, since it names its generation.
    pub fn pass_for_status(&self) -> Result<Cached, Fault> {
        let cached = if self.has_removed_subject { Cached::Unknown } else { self.api.cached(&self.decision.target) };
        if self.api.check_active().is_err() || cached.shows_deletion_of(&self.decision.seen) {
            return Err(Fault::superseded());
        }
        Ok(cached)
    }

    /// For a version that the plan's own amendment made.
    pub fn confirm(&mut self, subject: Arc<Object>) {
        self.confirmed = subject;
    }

    /// A plan that removes its own subject goes on after that.
    pub fn removed_subject(&mut self) {
        self.has_removed_subject = true;
    }
}
