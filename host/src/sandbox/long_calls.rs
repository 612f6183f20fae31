//! Keeps calls that have run for long to half of the threads, so that a short one finds a thread free.

use std::{future::poll_fn, pin::pin, task::ready};

use tokio::sync::Semaphore;

use super::{clock::Stopwatch, limits::LONG_CALL};

pub struct LongCalls(Semaphore);

impl LongCalls {
    pub fn among(threads: usize) -> Self {
        Self(Semaphore::new(threads.div_ceil(2)))
    }

    /// A place is held for one poll, so a guest that sleeps or waits keeps no other out.
    pub async fn drive<T>(&self, stopwatch: &Stopwatch, guest: impl Future<Output = T>) -> T {
        let wait = || async {
            if stopwatch.elapsed() < LONG_CALL { None } else { stopwatch.excusing(self.0.acquire()).await.ok() }
        };
        let (mut guest, mut waiting) = (pin!(guest), pin!(wait()));
        poll_fn(|context| {
            let _place = ready!(waiting.as_mut().poll(context));
            waiting.set(wait());
            guest.as_mut().poll(context)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_long_call_waits_for_a_place_at_no_charge_and_holds_none_while_it_sleeps() {
        let (calls, long) = (LongCalls::among(2), Stopwatch::start());
        std::thread::sleep(LONG_CALL);
        let mut sleeper = pin!(calls.drive(&long, pending::<()>()));
        assert_eq!(sleeper.as_mut().now_or_never(), None);

        let taken = calls.0.try_acquire().unwrap();
        let mut waiter = pin!(calls.drive(&long, async {}));
        assert_eq!(waiter.as_mut().now_or_never(), None);
        let charged = long.elapsed();
        let short = Stopwatch::start();
        assert_eq!(short.excusing(pending::<()>()).now_or_never(), None);
        assert_eq!(calls.drive(&short, async {}).now_or_never(), Some(()));
        assert_eq!(long.elapsed(), charged);

        drop(taken);
        assert_eq!(waiter.now_or_never(), Some(()));
    }
}
