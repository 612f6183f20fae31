//! The fence of leader election: a client that is bound to a term sends nothing outside it.

use tokio::time::Instant;

use crate::model::Lock;

/// The time for which this host may act as the leader. Once over, it never runs again.
#[derive(Default)]
pub struct Term {
    deadline: Lock<Option<Instant>>,
}

impl Term {
    pub fn is_running(&self) -> bool {
        self.deadline().is_some()
    }

    pub fn end(&self) {
        *self.deadline.lock() = Some(Instant::now());
    }

    /// `None` unless it is running.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline.lock().filter(|deadline| Instant::now() < *deadline)
    }

    pub(crate) fn extend(&self, until: Instant) {
        let mut deadline = self.deadline.lock();
        if deadline.is_none_or(|deadline| Instant::now() < deadline) {
            *deadline = Some(until);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_late_renewal_does_not_revive_a_term() {
        let (term, later) = (Term::default(), Instant::now() + Duration::from_secs(3600));
        assert!(!term.is_running());
        term.extend(later);
        assert!(term.is_running());
        term.end();
        term.extend(later);
        assert!(!term.is_running());
    }
}
