//! Paces the retries of a watch that fails.

use std::time::{Duration, Instant};

use crate::model::{Backoff, Fault, Reason, text::one_line};

const RETRY: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(10) };
const FORGOTTEN_AFTER: Duration = Duration::from_secs(180);

/// A run of failures, of which each different one is logged once.
#[derive(Default)]
pub struct Outage {
    pub failures: u32,
    last: Option<(Instant, Fault)>,
}

impl Outage {
    pub async fn wait_out(&mut self, fault: &Fault) {
        // Measured in quiet time: a list that works between failing watches is no recovery.
        if self.last.as_ref().is_some_and(|(at, _)| at.elapsed() > FORGOTTEN_AFTER) {
            *self = Self::default();
        }
        if self.last.as_ref().is_none_or(|(_, last)| last != fault) {
            match fault.reason {
                Reason::Forbidden => tracing::error!("{}", one_line(&fault.message)),
                _ => tracing::warn!("{}", one_line(&fault.message)),
            }
        }
        self.last = Some((Instant::now(), fault.clone()));
        self.pause().await;
    }

    pub async fn pause(&mut self) {
        self.failures = self.failures.saturating_add(1);
        tokio::time::sleep(RETRY.after(self.failures)).await;
    }
}
