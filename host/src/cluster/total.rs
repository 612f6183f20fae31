//! Bounds all watches together. When they outgrow the host's memory the largest is dropped, whichever one grew last.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    memory::Shares,
    model::{Fault, Kind, Reason},
};

pub struct Total {
    shares: Shares,
    bytes: AtomicUsize,
    parts: Mutex<Vec<Weak<Part>>>,
}

/// One watch's part of the total.
pub struct Part {
    total: Arc<Total>,
    bytes: AtomicUsize,
    /// Its size when it was last dropped. It ranks as that until it is whole again, or each new try would push others out.
    dropped_at: AtomicUsize,
    is_largest: Notify,
}

impl Total {
    pub fn new(shares: Shares) -> Arc<Self> {
        Arc::new(Self { shares, bytes: 0.into(), parts: Mutex::default() })
    }

    pub fn join(self: &Arc<Self>) -> Arc<Part> {
        let part =
            Arc::new(Part { total: self.clone(), bytes: 0.into(), dropped_at: 0.into(), is_largest: Notify::new() });
        let mut parts = self.parts.lock();
        parts.retain(|part| part.strong_count() > 0);
        parts.push(Arc::downgrade(&part));
        part
    }

    /// The watch to drop, if there is too much.
    fn excess(&self) -> Option<Arc<Part>> {
        if self.bytes.load(Relaxed) <= self.shares.watches {
            return None;
        }
        let parts = self.parts.lock();
        let held = parts.iter().filter_map(Weak::upgrade).filter(|part| part.bytes() > 0);
        held.max_by_key(|part| part.bytes().max(part.dropped_at.load(Relaxed)))
    }
}

impl Part {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn listed(&self, bytes: usize) {
        self.dropped_at.store(0, Relaxed);
        self.resize(bytes);
    }

    /// Whether this is the first time since it was whole.
    pub fn dropped(&self) -> bool {
        let is_first = self.dropped_at.fetch_max(self.bytes(), Relaxed) == 0;
        self.resize(0);
        is_first
    }

    /// Whether all watches still fit.
    pub fn resize(&self, bytes: usize) -> bool {
        self.record(bytes);
        self.total.excess().inspect(|largest| largest.is_largest.notify_one()).is_none()
    }

    /// Returns when this watch should be dropped.
    pub async fn must_go(&self, kind: &Kind) -> Fault {
        loop {
            self.is_largest.notified().await;
            match self.total.excess() {
                Some(largest) if std::ptr::eq(&*largest, self) => break,
                Some(largest) => largest.is_largest.notify_one(),
                None => {}
            }
        }
        let (shares, needed) = (self.total.shares, self.total.bytes.load(Relaxed));
        Reason::LimitExceeded.because(format!(
            "the watches of all plugins do not fit under {}, and that of {kind} is the largest: \
             narrow the plugin's namespaces, move plugins to another shard, or {}",
            shares.name(),
            shares.raise(|shares| shares.watches >= needed)
        ))
    }

    fn record(&self, bytes: usize) {
        self.total.bytes.fetch_add(bytes.wrapping_sub(self.bytes.swap(bytes, Relaxed)), Relaxed);
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.record(0);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn the_largest_watch_goes_and_not_the_one_that_grew() {
        let (total, kind) = (Total::new(Shares::of(256 << 20)), Kind::new("v1", "Pod"));
        let (large, small, most) = (total.join(), total.join(), total.shares.watches);
        assert!(large.resize(most - 10) && small.resize(10) && !small.resize(11));
        assert_eq!(small.must_go(&kind).now_or_never(), None);
        assert!(large.must_go(&kind).now_or_never().unwrap().message.ends_with("at least 384Mi"));

        // Room that comes free meanwhile spares it.
        assert!(!small.resize(12));
        drop(small);
        assert_eq!(large.must_go(&kind).now_or_never(), None);
    }

    #[test]
    fn a_watch_that_was_too_large_does_not_push_another_out_when_it_tries_again() {
        let (total, kind) = (Total::new(Shares::of(256 << 20)), Kind::new("v1", "Pod"));
        let (huge, steady, most) = (total.join(), total.join(), total.shares.watches);
        huge.resize(most + 1);
        huge.dropped();
        assert!(steady.resize(most - 10) && !huge.resize(11));
        assert_eq!(steady.must_go(&kind).now_or_never(), None);
        assert!(huge.must_go(&kind).now_or_never().is_some());
    }
}
