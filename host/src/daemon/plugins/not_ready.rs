//! Why a Plugin is not Ready.

use std::{
    fmt::{self, Display},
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
    Terminating,
    /// It has been deleted, and objects still need its conversion.
    DeletionBlocked,
    InvalidSpec,
    WaitingForShard,
    /// A ServiceAccount, Secret or ConfigMap that the spec names.
    DependencyMissing,
    PullFailed,
    VerificationFailed,
    LoadFailed,
    Forbidden,
    WebhooksDisabled,
    WebhooksNotRegistered,
    WaitingForReplicas,
    UpgradeHeld,
    CrdRefused,
    LimitExceeded,
    Unavailable,
}

#[derive(Clone, Debug)]
pub struct NotReady {
    pub reason: Reason,
    pub message: String,
    /// How long a registry has asked the host to wait.
    pub retry_after: Duration,
}

/// Paces the retries of something costly.
#[derive(Default)]
pub struct RetryBackoff {
    last: Option<(NotReady, Instant)>,
    failures: u32,
}

impl RetryBackoff {
    /// The last failure, until it is time to try again.
    pub fn check(&self) -> Result<(), NotReady> {
        self.last
            .clone()
            .filter(|(_, retry_at)| Instant::now() < *retry_at)
            .map_or(Ok(()), |(not_ready, _)| Err(not_ready))
    }

    pub fn note(&mut self, not_ready: NotReady) -> NotReady {
        let backoff = if not_ready.reason == Reason::LoadFailed { RECOMPILE } else { RETRY };
        self.failures = self.failures.saturating_add(1);
        self.last = Some((not_ready.clone(), Instant::now() + backoff.after(self.failures).max(not_ready.retry_after)));
        not_ready
    }
}

impl Reason {
    pub fn because(self, message: impl Display) -> NotReady {
        NotReady { reason: self, message: format!("{message:#}"), retry_after: Duration::ZERO }
    }

    /// The condition that tells kstatus whether to go on waiting.
    pub fn abnormality(self) -> Option<&'static str> {
        match self {
            Self::Suspended | Self::Terminating => None,
            Self::InvalidSpec | Self::LoadFailed | Self::UpgradeHeld | Self::DeletionBlocked => Some("Stalled"),
            _ => Some("Reconciling"),
        }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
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
