//! How subjects fared in their last turn.

use serde::Serialize;

use crate::model::{Fault, Outcome, Reason};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ready,
    Waiting,
    Failing,
    /// Failing, perhaps for want of a permission.
    Forbidden,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub total: usize,
    pub ready: usize,
    pub waiting: usize,
    pub failing: usize,
    #[serde(skip)]
    pub forbidden: usize,
}

impl Standing {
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

impl Tally {
    pub fn count(&mut self, standing: Standing) {
        self.total += 1;
        self.forbidden += usize::from(standing == Standing::Forbidden);
        *match standing {
            Standing::Ready => &mut self.ready,
            Standing::Waiting => &mut self.waiting,
            Standing::Failing | Standing::Forbidden => &mut self.failing,
        } += 1;
    }

    pub fn sum<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        tallies.into_iter().fold(Self::default(), |sum, tally| Self {
            total: sum.total + tally.total,
            ready: sum.ready + tally.ready,
            waiting: sum.waiting + tally.waiting,
            failing: sum.failing + tally.failing,
            forbidden: sum.forbidden + tally.forbidden,
        })
    }
}
