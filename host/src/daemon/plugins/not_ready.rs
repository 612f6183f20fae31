//! Why a Plugin is not Ready.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use crate::model::{self, Backoff, Fault};

const RETRY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_secs(120) };
/// Compiling is costly, and most likely fails the same way again.
const RECOMPILE: Backoff = Backoff { first: Duration::from_secs(60), longest: Duration::from_secs(3600) };

/// The names appear in conditions, Events and metrics, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Suspended,
    InvalidSpec,
    WaitingForShard,
    /// A ServiceAccount, Secret or ConfigMap that the spec names.
    DependencyMissing,
    PullFailed,
    VerificationFailed,
    LoadFailed,
    Forbidden,
    UpgradeHeld,
    CrdRefused,
    LimitExceeded,
    Unavailable,
}

#[derive(Clone, Debug)]
pub struct NotReady {
    pub reason: Reason,
    pub message: String,
}

/// Paces the retries of something costly.
#[derive(Default)]
pub struct RetryBackoff {
    last: Option<(NotReady, Instant)>,
    failures: u32,
}

impl RetryBackoff {
    /// The last problem, until it is time to try again.
    pub fn check(&self) -> Result<(), NotReady> {
        self.last.clone().filter(|(_, retry_at)| Instant::now() < *retry_at).map_or(Ok(()), |(problem, _)| Err(problem))
    }

    pub fn note(&mut self, problem: NotReady, at_least: Duration) -> NotReady {
        let backoff = if problem.reason == Reason::LoadFailed { RECOMPILE } else { RETRY };
        self.failures = self.failures.saturating_add(1);
        self.last = Some((problem.clone(), Instant::now() + backoff.after(self.failures).max(at_least)));
        problem
    }
}

impl Reason {
    pub fn because(self, message: impl Display) -> NotReady {
        NotReady { reason: self, message: format!("{message:#}") }
    }

    /// The condition that tells kstatus whether to go on waiting.
    pub fn abnormality(self) -> Option<&'static str> {
        match self {
            Self::Suspended => None,
            Self::InvalidSpec | Self::LoadFailed | Self::UpgradeHeld => Some("Stalled"),
            _ => Some("Reconciling"),
        }
    }
}

impl From<Fault> for NotReady {
    fn from(fault: Fault) -> Self {
        let reason = match fault.reason {
            model::Reason::Forbidden => Reason::Forbidden,
            model::Reason::LimitExceeded => Reason::LimitExceeded,
            _ => Reason::Unavailable,
        };
        reason.because(fault)
    }
}
