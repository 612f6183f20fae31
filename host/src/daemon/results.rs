//! How subjects fared in their last turn.

use serde::Serialize;

use crate::model::{Fault, Outcome, Reason};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastResult {
    Ready,
    Waiting,
    Failing,
    /// Failing, perhaps for want of a permission.
    Forbidden,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub total: usize,
    pub ready: usize,
    pub waiting: usize,
    pub failing: usize,
    #[serde(skip)]
    pub forbidden: usize,
}

impl LastResult {
    /// `None` if the turn was overtaken, and so says nothing.
    pub fn of(verdict: &Result<Outcome, Fault>) -> Option<Self> {
        match verdict {
            Err(Fault { reason: Reason::Superseded, .. }) => None,
            Ok(Outcome::Done) => Some(Self::Ready),
            Ok(Outcome::Waiting(_)) | Err(Fault { reason: Reason::Terminating, .. }) => Some(Self::Waiting),
            Err(Fault { reason: Reason::Forbidden, .. }) => Some(Self::Forbidden),
            _ => Some(Self::Failing),
        }
    }
}

impl Counts {
    pub fn count(&mut self, standing: LastResult) {
        self.total += 1;
        self.forbidden += usize::from(standing == LastResult::Forbidden);
        *match standing {
            LastResult::Ready => &mut self.ready,
            LastResult::Waiting => &mut self.waiting,
            LastResult::Failing | LastResult::Forbidden => &mut self.failing,
        } += 1;
    }

    pub fn sum<'a>(counts_by_controller: impl IntoIterator<Item = &'a Self>) -> Self {
        counts_by_controller.into_iter().fold(Self::default(), |sum, counts| Self {
            total: sum.total + counts.total,
            ready: sum.ready + counts.ready,
            waiting: sum.waiting + counts.waiting,
            failing: sum.failing + counts.failing,
            forbidden: sum.forbidden + counts.forbidden,
        })
    }
}
