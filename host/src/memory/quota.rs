//! A share that is handed out in order of arrival.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::heap;

/// A semaphore hands out at most 2^32 permits at once.
const UNIT: usize = 1 << 10;

#[derive(Clone)]
pub struct Quota {
    units: usize,
    free: Arc<Semaphore>,
}

/// Dropping it gives the bytes back.
pub struct Grant(Option<OwnedSemaphorePermit>);

impl Quota {
    pub fn new(bytes: usize) -> Self {
        let units = (bytes / UNIT).clamp(1, u32::MAX as usize);
        Self { units, free: Semaphore::new(units).into() }
    }

    /// Waits for these bytes, or for the whole quota if that is less.
    pub async fn take(&self, bytes: usize) -> Grant {
        Grant(self.take_briefly(bytes).await)
    }

    /// The same for small, frequent work, after which the heap is not trimmed.
    pub async fn take_briefly(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.free.clone().acquire_many_owned(bytes.div_ceil(UNIT).min(self.units) as u32).await.ok()
    }
}

impl Grant {
    /// Never waits, since holders that wait for more could block one another.
    pub fn try_grow_to(&mut self, bytes: usize) -> bool {
        let Some(permit) = &mut self.0 else { return false };
        let missing = (bytes / UNIT).saturating_sub(permit.num_permits()) as u32;
        permit.semaphore().clone().try_acquire_many_owned(missing).map(|more| permit.merge(more)).is_ok()
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        if let Some(permit) = &mut self.0 {
            // The next holder may be another process, which cannot reuse what this one has freed.
            heap::trim();
            permit.split(permit.num_permits().saturating_sub(bytes.div_ceil(UNIT)));
        }
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
