//! Lets a few pieces of work run at once, without letting those that hang keep the rest out.

use std::{pin::pin, time::Duration};

use tokio::{sync::Semaphore, time::timeout};

/// After this long, work goes on without its turn.
const LONGEST: Duration = Duration::from_secs(1);

pub struct Turns(Semaphore);

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self(Semaphore::new(at_once))
    }

    pub async fn take<T>(&self, work: impl Future<Output = T>) -> T {
        let (turn, mut work) = (self.0.acquire().await, pin!(work));
        if let Ok(done) = timeout(LONGEST, &mut work).await {
            return done;
        }
        drop(turn);
        work.await
    }
}
