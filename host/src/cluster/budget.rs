//! Bounds the cache. Each plugin is charged in full for every watch that it uses, and a watch lives while one of them can pay.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use parking_lot::Mutex;

pub struct Budget {
    pub limit: usize,
    meters: Mutex<Vec<Arc<Meter>>>,
}

/// The size of one watch.
#[derive(Default)]
pub struct Meter {
    bytes: AtomicUsize,
    payers: Mutex<Vec<Weak<Budget>>>,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, meters: Mutex::default() })
    }

    pub fn used(&self) -> usize {
        self.meters.lock().iter().map(|meter| meter.bytes.load(Relaxed)).sum()
    }

    pub fn charge(self: &Arc<Self>, meter: &Arc<Meter>) {
        self.meters.lock().push(meter.clone());
        let mut payers = meter.payers.lock();
        payers.retain(|payer| payer.strong_count() > 0);
        payers.push(Arc::downgrade(self));
    }
}

impl Meter {
    /// Whether the watch may have this size.
    pub fn admit(&self, bytes: usize) -> bool {
        let shrinks = self.bytes.swap(bytes, Relaxed) >= bytes;
        let payers = self.payers.lock();
        shrinks || payers.is_empty() || payers.iter().filter_map(Weak::upgrade).any(|payer| payer.used() <= payer.limit)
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
