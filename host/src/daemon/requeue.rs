//! When a subject is reconciled again. Backoff, `wake-after` and the brakes on loops are all decided here.
//!
//! An echo is the event that a reconcile's own write causes.

use std::{
    collections::HashSet,
    hash::Hash,
    time::{Duration, Instant},
};

use super::queue::{Cause, Priority, Requeue, Wakes};
use crate::model::{Backoff, Blame, Fault, Outcome, Reason};

const LONGEST: Duration = Duration::from_secs(300);
const TRANSIENT: Backoff = Backoff { first: Duration::from_millis(250), longest: LONGEST };
/// The same input will most likely fail again, and an edit wakes the subject anyway.
const PERSISTENT: Backoff = Backoff { first: Duration::from_secs(10), longest: LONGEST };
const SELF_LOOP: Backoff = Backoff { first: Duration::from_secs(1), longest: LONGEST };
/// Reconciles in a row that may write although nothing but their own echoes woke them.
const FREE_ECHOES: u32 = 20;
/// Reconciles in a row that may write, whatever woke them. A loop can run through another controller.
const FREE_WRITES: u32 = 60;
/// Short, because it holds back users' edits too.
const THROTTLE: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(30) };
/// By then a burst of changes is over, and busy input has shown itself.
const DELAYS_BEFORE_WARNING: u32 = 3;
const SOONEST_WAKE: Duration = Duration::from_millis(100);
/// Keeps the sum with the clock in range. The plugin asks again when it is called.
const LATEST_WAKE: Duration = Duration::from_secs(365 * 24 * 3600);

/// One subject's counts of reconciles in a row.
#[derive(Default)]
pub struct RateLimiter {
    failures: u32,
    echoes: u32,
    writes: u32,
}

/// A reconcile that has ended.
pub struct Attempt<'a, S> {
    pub cause: Cause,
    pub verdict: &'a Result<Outcome, Fault>,
    pub writes: HashSet<S>,
    pub wake_after: Option<Duration>,
    /// When a write that was held back may be made.
    pub resume_at: Option<Instant>,
}

/// What comes next, but for the wakes that arrived during the reconcile.
pub struct Next<S> {
    pub echoes: HashSet<S>,
    /// If an echo woke it.
    pub on_echo: Instant,
    pub timer: Option<Instant>,
    /// If set, it runs then, and not even someone else's change brings that forward.
    pub throttled_until: Option<Instant>,
}

impl RateLimiter {
    pub fn never_settles(&self) -> bool {
        self.echoes >= FREE_ECHOES || self.writes >= FREE_WRITES + 2 * DELAYS_BEFORE_WARNING
    }

    pub fn after<S>(&mut self, attempt: Attempt<'_, S>, now: Instant) -> Next<S> {
        let Attempt { cause, verdict, writes, wake_after, resume_at } = attempt;
        let backoff = match verdict {
            Err(fault) if fault.reason.blame() == Blame::Author || fault.reason == Reason::Contested => {
                Some(PERSISTENT)
            }
            Err(_) | Ok(Outcome::Retry(_)) => Some(TRANSIENT),
            Ok(_) => None,
        };
        self.failures = backoff.map_or(0, |_| self.failures.saturating_add(1));
        self.count_writes(cause, !writes.is_empty());

        let retry = backoff.map(|backoff| now + backoff.after(self.failures));
        let brake = self.echoes.checked_sub(FREE_ECHOES).map(|excess| now + SELF_LOOP.after(excess + 1));
        let wake = wake_after.map(|delay| now + delay.clamp(SOONEST_WAKE, LATEST_WAKE));
        let resume = resume_at.filter(|_| verdict.is_err());
        // Every other reconcile follows at once: after a burst, that one finds nothing to write.
        let excess = self.writes.checked_sub(FREE_WRITES).filter(|excess| excess % 2 == 0);
        Next {
            echoes: writes,
            on_echo: retry.max(brake).unwrap_or(now),
            timer: [retry, wake, resume].into_iter().flatten().min(),
            throttled_until: excess.map(|excess| now + THROTTLE.after(excess / 2 + 1)),
        }
    }

    fn count_writes(&mut self, cause: Cause, wrote: bool) {
        if !wrote {
            (self.echoes, self.writes) = (0, 0);
            return;
        }
        self.writes = self.writes.saturating_add(1);
        match cause {
            Cause::Echo => self.echoes = self.echoes.saturating_add(1),
            // The reconcile before may have written because it saw this change early.
            Cause::Change if self.echoes < FREE_ECHOES => self.echoes = self.echoes.saturating_sub(1),
            Cause::Change | Cause::Timer => {}
            // A loop falls silent while it is throttled, so this is none. The delays stay at their shortest.
            Cause::BusyInput => (self.echoes, self.writes) = (0, FREE_WRITES - 1),
        }
    }
}

impl<S: Eq + Hash> Next<S> {
    /// `priority` is that of the reconcile. An echo keeps it, since it carries that work on, as after storing a finalizer.
    pub fn requeue(&self, wakes: &Wakes<S>, priority: Priority) -> Requeue {
        if let Some(until) = self.throttled_until {
            return Requeue::Throttle(until, priority);
        }
        let is_echo = |stamp: &Option<S>| stamp.as_ref().is_some_and(|stamp| self.echoes.contains(stamp));
        if let Some(priority) = wakes.iter().filter(|(stamp, _)| !is_echo(stamp)).map(|(_, priority)| *priority).min() {
            return Requeue::Now(priority);
        }
        match self.timer {
            Some(at) if wakes.is_empty() || at <= self.on_echo => Requeue::At(at, Cause::Timer, Priority::Routine),
            _ if wakes.is_empty() => Requeue::Never,
            _ => Requeue::At(self.on_echo, Cause::Echo, priority),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DONE: Result<Outcome, Fault> = Ok(Outcome::Done);

    /// The delay of the echo, of the timer and of the throttle.
    type Delays = (Duration, Option<Duration>, Option<Duration>);

    fn attempt(cause: Cause, verdict: &Result<Outcome, Fault>, wrote: bool) -> Attempt<'_, u8> {
        Attempt { cause, verdict, writes: wrote.then_some(1).into_iter().collect(), wake_after: None, resume_at: None }
    }

    fn delays(limiter: &mut RateLimiter, attempt: Attempt<'_, u8>) -> Delays {
        let now = Instant::now();
        let next = limiter.after(attempt, now);
        (next.on_echo - now, next.timer.map(|at| at - now), next.throttled_until.map(|at| at - now))
    }

    #[test]
    fn failures_back_off_up_to_a_cap_and_a_success_resets_that() {
        let (mut limiter, retry) = (RateLimiter::default(), Ok(Outcome::Retry(String::new())));
        let timers = Vec::from_iter((0..100).map(|_| delays(&mut limiter, attempt(Cause::Timer, &retry, true)).1));
        assert!(timers[..10].is_sorted() && timers[99] > Some(LONGEST / 2) && timers[99] <= Some(LONGEST));
        assert_eq!(delays(&mut limiter, attempt(Cause::Timer, &DONE, false)), (Duration::ZERO, None, None));
        let (echo, timer, _) = delays(&mut limiter, attempt(Cause::Change, &retry, true));
        assert!(echo <= TRANSIENT.first && Some(echo) == timer);
    }

    #[test]
    fn a_stalled_subject_is_not_retried_but_may_ask_to_wake() {
        let stalled = Ok(Outcome::Stalled(String::new()));
        let timer = |wake_after| {
            delays(&mut RateLimiter::default(), Attempt { wake_after, ..attempt(Cause::Change, &stalled, true) }).1
        };
        assert_eq!(
            [None, Some(Duration::ZERO), Some(Duration::MAX)].map(timer),
            [None, Some(SOONEST_WAKE), Some(LATEST_WAKE)]
        );
    }

    #[test]
    fn a_subject_that_writes_every_time_is_throttled_whatever_wakes_it() {
        let is_throttled = |quiet_every: u32| {
            let mut limiter = RateLimiter::default();
            (1..200)
                .any(|call| delays(&mut limiter, attempt(Cause::Change, &DONE, call % quiet_every != 0)).2.is_some())
        };
        assert_eq!([2, 50, 1000].map(is_throttled), [false, false, true]);
    }

    #[test]
    fn delays_grow_and_end_in_a_warning_only_while_they_stay_silent() {
        for (after_a_delay, is_loop) in [(Cause::Change, true), (Cause::BusyInput, false)] {
            let (mut limiter, mut cause, mut longest) = (RateLimiter::default(), Cause::Change, None);
            for _ in 0..200 {
                let (.., throttle) = delays(&mut limiter, attempt(cause, &DONE, true));
                cause = if throttle.is_some() { after_a_delay } else { Cause::Change };
                longest = longest.max(throttle);
            }
            assert_eq!([limiter.never_settles(), longest.unwrap() > THROTTLE.first], [is_loop; 2]);
        }
    }

    #[test]
    fn only_a_subject_that_keeps_waking_itself_has_its_echoes_slowed() {
        let is_slowed = |causes: [Cause; 2]| {
            let mut limiter = RateLimiter::default();
            causes.repeat(50).into_iter().any(|cause| !delays(&mut limiter, attempt(cause, &DONE, true)).0.is_zero())
        };
        let [echo, change, timer] = [Cause::Echo, Cause::Change, Cause::Timer];
        assert_eq!([[echo; 2], [change; 2], [timer; 2], [echo, change]].map(is_slowed), [true, false, false, false]);
    }
}
