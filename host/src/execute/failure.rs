//! A request that did not succeed, and whose fault that is.

use std::{fmt::Display, time::Duration};

use crate::model::{Fault, Reason};

#[derive(Clone, Debug)]
pub struct Failure {
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    pub message: String,
    pub retry_after: Duration,
}

impl Failure {
    pub fn unanswered(message: impl Display) -> Self {
        Self { code: None, message: message.to_string(), retry_after: Duration::ZERO }
    }

    pub fn refused(code: u16, message: impl Into<String>) -> Self {
        Self { code: Some(code), message: message.into(), retry_after: Duration::ZERO }
    }

    /// The parser's own message could quote a Secret.
    pub fn unreadable(error: serde_json::Error) -> Self {
        Self::unanswered(format_args!("the reply cannot be read ({:?} error)", error.classify()))
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// An apply without force met fields that another manager holds.
    pub fn is_field_conflict(&self) -> bool {
        self.code == Some(409) && self.message.starts_with("Apply failed with")
    }

    /// The object is not the one, or not the version, that the request was meant for.
    /// An apply reports a wrong uid as an immutable field.
    pub fn is_conflict(&self) -> bool {
        (self.code == Some(409) && !self.is_field_conflict())
            || (self.code == Some(422) && self.message.contains("metadata.uid"))
    }

    /// `attempt` completes "cannot …", as in "create ConfigMap shop/blog".
    pub fn fault(&self, attempt: impl Display) -> Fault {
        let says = |text: &str| self.message.contains(text);
        let (reason, advice) = match self.code {
            _ if self.is_field_conflict() => (Reason::Contested, ""),
            _ if self.is_conflict() => (Reason::Unavailable, ""),
            Some(403) if says(" cannot ") => (Reason::Forbidden, "; grant that with RBAC to that user"),
            Some(401 | 403) => (Reason::Forbidden, ""),
            Some(422) if says("immutable") => {
                (Reason::Rejected, r#"; delete it, or have the plugin set "update": "recreate""#)
            }
            Some(400 | 413 | 422) => (Reason::Rejected, ""),
            // The server answers a misspelt field or a bad quantity in an apply, and an oversized object, with a 500.
            Some(500)
                if [
                    "failed to create typed patch object",
                    "failed to convert new object",
                    "too large",
                    "larger than max",
                ]
                .into_iter()
                .any(says) =>
            {
                (Reason::Rejected, "")
            }
            _ => (Reason::Unavailable, ""),
        };
        reason.because(format!("cannot {attempt}: {}{advice}", self.message))
    }
}
