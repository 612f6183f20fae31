//! Lets a few pieces of work run at once, without letting those that hang keep the rest out.

use std::{pin::pin, time::Duration};

use tokio::{sync::Semaphore, time::timeout};

/// After this long, work no longer counts.
const LONGEST: Duration = Duration::from_secs(1);

pub struct Limiter(Semaphore);

impl Limiter {
    pub fn new(at_once: usize) -> Self {
        Self(Semaphore::new(at_once))
    }

    pub async fn take<T>(&self, work: impl Future<Output = T>) -> T {
        let permit = self.0.acquire().await;
        let mut work = pin!(work);
        if let Ok(done) = timeout(LONGEST, &mut work).await {
            return done;
        }
        drop(permit);
        work.await
    }
}
