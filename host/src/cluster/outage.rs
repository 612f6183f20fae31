//! Paces the retries of a watch that fails.

use std::time::Duration;

use crate::model::{Backoff, Fault, Reason, text::one_line};

const RETRY: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(10) };

/// A run of failures, of which each different one is logged once.
#[derive(Default)]
pub struct Outage {
    pub failures: u32,
    last: Option<Fault>,
}

impl Outage {
    /// Only a stream that lasts is a recovery: a list that works between failing watches is none.
    pub fn note_stream(&mut self, lasted: Duration) {
        if lasted > RETRY.longest {
            *self = Self::default();
        }
    }

    pub async fn wait_out(&mut self, fault: &Fault) {
        if self.last.replace(fault.clone()).as_ref() != Some(fault) {
            match fault.reason {
                Reason::Forbidden => tracing::error!("{}", one_line(&fault.message)),
                _ => tracing::warn!("{}", one_line(&fault.message)),
            }
        }
        self.pause().await;
    }

    pub async fn pause(&mut self) {
        self.failures = self.failures.saturating_add(1);
        tokio::time::sleep(RETRY.after(self.failures)).await;
    }
}
