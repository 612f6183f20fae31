//! The result of each subject's last reconcile, and the counts of those.

use serde::{Deserialize, Serialize};

use crate::model::{Fault, Outcome, Reason};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastResult {
    Ready,
    Waiting,
    Failing,
    /// Failing, perhaps for want of a permission.
    Forbidden,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Counts {
    pub total: usize,
    pub ready: usize,
    pub waiting: usize,
    pub failing: usize,
    #[serde(skip)]
    pub forbidden: usize,
}

impl LastResult {
    /// `None` if a change of the subject ended the reconcile early. The result before it then stands.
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
    pub fn count(&mut self, result: LastResult) {
        self.total += 1;
        self.forbidden += usize::from(result == LastResult::Forbidden);
        *match result {
            LastResult::Ready => &mut self.ready,
            LastResult::Waiting => &mut self.waiting,
            LastResult::Failing | LastResult::Forbidden => &mut self.failing,
        } += 1;
    }

    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        all.into_iter().fold(Self::default(), |sum, counts| Self {
            total: sum.total + counts.total,
            ready: sum.ready + counts.ready,
            waiting: sum.waiting + counts.waiting,
            failing: sum.failing + counts.failing,
            forbidden: sum.forbidden + counts.forbidden,
        })
    }
}
