//! How soon a subject runs again: backoff after failures, and a brake on one that never settles.

use std::time::Duration;

use super::queue::Cause;
use crate::model::{Backoff, Blame, Fault, Outcome, Reason};

const LONGEST: Duration = Duration::from_secs(300);
const PASSING: Backoff = Backoff { first: Duration::from_millis(250), longest: LONGEST };
/// The same input will most likely fail again, and an edit wakes the subject anyway.
const LASTING: Backoff = Backoff { first: Duration::from_secs(10), longest: LONGEST };
const RESTLESS: Backoff = Backoff { first: Duration::from_secs(1), longest: LONGEST };
/// Calls in a row that may write although nothing but their own writes woke them.
const FREE_ECHOES: u32 = 20;
/// Calls in a row that may write, whatever woke them. A loop can run through another controller.
const FREE_WRITES: u32 = 60;
/// Short, because it holds back users' edits too.
const BUSY: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(30) };
const SOONEST_WAKE: Duration = Duration::from_millis(100);
/// Keeps the sum with the clock in range. The plugin asks again when it is called.
const LATEST_WAKE: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Default)]
pub struct RateLimiter {
    failures: u32,
    echoes: u32,
    writes: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Delays {
    /// Before the call that the subject's own writes ask for.
    pub echo: Duration,
    pub timer: Option<Duration>,
    /// Before any call at all.
    pub rest: Option<Duration>,
}

impl RateLimiter {
    /// Not until two rests have failed to help: a burst of changes is over by then, and a loop is not.
    pub fn is_restless(&self) -> bool {
        self.echoes >= FREE_ECHOES || self.writes >= FREE_WRITES + 4
    }

    pub fn after(
        &mut self,
        cause: Cause,
        verdict: &Result<Outcome, Fault>,
        wrote: bool,
        wake_after: Option<Duration>,
    ) -> Delays {
        let backoff = match verdict {
            Err(fault) if fault.reason.blame() == Blame::Author || fault.reason == Reason::Contested => Some(LASTING),
            Err(_) | Ok(Outcome::Retry(_)) => Some(PASSING),
            Ok(_) => None,
        };
        self.failures = backoff.map_or(0, |_| self.failures.saturating_add(1));
        self.echoes = if wrote { self.echoes.saturating_add(u32::from(cause == Cause::Echo)) } else { 0 };

        self.writes = if wrote { self.writes.saturating_add(1) } else { 0 };

        // Every other call is free: if its input is merely busy, that one finds nothing to write.
        let rest = self
            .writes
            .checked_sub(FREE_WRITES)
            .filter(|excess| excess % 2 == 0)
            .map(|excess| BUSY.after(excess / 2 + 1));
        let retry = backoff.map(|backoff| backoff.after(self.failures));
        let brake = self.echoes.checked_sub(FREE_ECHOES).map(|excess| RESTLESS.after(excess + 1));
        let wake = wake_after.map(|delay| delay.clamp(SOONEST_WAKE, LATEST_WAKE));
        Delays { echo: retry.max(brake).unwrap_or_default(), timer: retry.into_iter().chain(wake).min(), rest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DONE: Result<Outcome, Fault> = Ok(Outcome::Done);

    #[test]
    fn failures_back_off_up_to_a_cap_and_a_success_resets_that() {
        let (mut limiter, retry) = (RateLimiter::default(), Ok(Outcome::Retry(String::new())));
        let delays: Vec<Duration> =
            (0..100).map(|_| limiter.after(Cause::Timer, &retry, true, None).timer.unwrap()).collect();
        assert!(delays[..10].is_sorted() && delays[99] > LONGEST / 2 && delays[99] <= LONGEST);
        assert_eq!(
            limiter.after(Cause::Timer, &DONE, false, None),
            Delays { echo: Duration::ZERO, timer: None, rest: None }
        );
        let first = limiter.after(Cause::Outside, &retry, true, None);
        assert!(first.timer.unwrap() <= PASSING.first && Some(first.echo) == first.timer);
    }

    #[test]
    fn a_stalled_subject_is_not_retried_but_may_ask_to_wake() {
        let timer =
            |wake| RateLimiter::default().after(Cause::Outside, &Ok(Outcome::Stalled(String::new())), true, wake).timer;
        assert_eq!(
            [None, Some(Duration::ZERO), Some(Duration::MAX)].map(timer),
            [None, Some(SOONEST_WAKE), Some(LATEST_WAKE)]
        );
    }

    #[test]
    fn a_subject_that_writes_on_every_call_rests_whatever_wakes_it() {
        let rests = |quiet_every: u32| {
            let mut limiter = RateLimiter::default();
            (1..200).any(|call| limiter.after(Cause::Outside, &DONE, call % quiet_every != 0, None).rest.is_some())
        };
        assert_eq!([2, 50, 1000].map(rests), [false, false, true]);
    }

    #[test]
    fn a_burst_that_ends_during_a_rest_is_not_called_a_loop() {
        let mut limiter = RateLimiter::default();
        while limiter.after(Cause::Outside, &DONE, true, None).rest.is_none() {}
        limiter.after(Cause::Outside, &DONE, true, None);
        assert!(!limiter.is_restless());
    }

    #[test]
    fn only_a_subject_that_keeps_waking_itself_is_slowed() {
        let slowed = |cause| {
            let mut limiter = RateLimiter::default();
            (0..100).any(|_| limiter.after(cause, &DONE, true, None).echo > Duration::ZERO)
        };
        assert_eq!([Cause::Echo, Cause::Outside, Cause::Timer].map(slowed), [true, false, false]);
    }
}
