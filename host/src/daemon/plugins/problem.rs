//! Why a Plugin is not Ready.

use std::fmt::Display;

use crate::model::{self, Fault};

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
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Reason {
    pub fn because(self, message: impl Display) -> Problem {
        Problem { reason: self, message: format!("{message:#}") }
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

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let reason = match fault.reason {
            model::Reason::Forbidden => Reason::Forbidden,
            model::Reason::LimitExceeded => Reason::LimitExceeded,
            _ => Reason::Unavailable,
        };
        reason.because(fault)
    }
}
