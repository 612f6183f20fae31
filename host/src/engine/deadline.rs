//! The time by which a reconcile must have ended, whatever it waits for.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::model::{Fault, Reason};

#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    at: Instant,
    timeout: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self { at: Instant::now() + timeout, timeout }
    }

    pub fn check(self) -> Result<(), Fault> {
        if Instant::now() < self.at { Ok(()) } else { Err(self.exceeded()) }
    }

    pub async fn reached(self) -> Fault {
        sleep_until(self.at).await;
        self.exceeded()
    }

    fn exceeded(self) -> Fault {
        Reason::LimitExceeded.because(format!(
            "the reconcile exceeded its time limit of {:?}: send and plan less for one subject, \
             or raise --reconcile-timeout (limits.reconcileTimeout in a Plugin)",
            self.timeout
        ))
    }
}
