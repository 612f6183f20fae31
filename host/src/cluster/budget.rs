//! Bounds the cache. Each plugin is charged in full for every watch that it uses, and a watch lives while one of them can pay.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::model::Lock;

pub struct Budget {
    pub limit: usize,
    meters: Lock<Vec<Arc<Meter>>>,
}

/// The size of one watch.
#[derive(Default)]
pub struct Meter {
    bytes: AtomicUsize,
    payers: Lock<Vec<Weak<Budget>>>,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, meters: Lock::default() })
    }

    pub fn used(&self) -> usize {
        self.meters.lock().iter().map(|meter| meter.bytes.load(Relaxed)).sum()
    }

    pub fn charge(self: &Arc<Self>, meter: &Arc<Meter>) {
        self.meters.lock().push(meter.clone());
        let mut payers = meter.payers.lock();
        match payers.iter_mut().find(|payer| payer.strong_count() == 0) {
            // In its place, so that `admit` skips no payer while it walks the list.
            Some(gone) => *gone = Arc::downgrade(self),
            None => payers.push(Arc::downgrade(self)),
        }
    }
}

impl Meter {
    /// Whether the watch may have this size.
    pub fn admit(&self, bytes: usize) -> bool {
        let shrinks = self.bytes.swap(bytes, Relaxed) >= bytes;
        // One at a time, since each has a lock of its own. Nearly always the first can pay.
        let payer = |index: usize| self.payers.lock().get(index).cloned();
        let mut payers = (0..).map_while(payer).peekable();
        shrinks
            || payers.peek().is_none()
            || payers.filter_map(|payer| payer.upgrade()).any(|payer| payer.used() <= payer.limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_may_grow_while_any_of_its_users_can_pay_for_all_of_theirs() {
        let (poor, rich, shared, own) = (Budget::new(10), Budget::new(100), Arc::default(), Arc::default());
        poor.charge(&shared);
        poor.charge(&own);
        rich.charge(&shared);
        assert!(own.admit(5) && shared.admit(50));
        assert!(!own.admit(6));
        drop(rich);
        assert!(!shared.admit(51));
    }
}
