//! Estimates what a call costs the host in memory, and has that much set aside before it is used.

use std::sync::Arc;

use super::{clock::Stopwatch, limits::PLAN_BYTES};
use crate::{memory::Charge, model::Fault};

/// In bytes. Each part only grows.
pub struct Footprint {
    /// Tables, and what instances have beside them.
    pub instance: usize,
    pub linear: usize,
    /// The largest thing that the host has copied into the guest, or holds for it.
    pub copied: usize,
    /// The one part that outlives the instance.
    pub plan: usize,
    paid: usize,
    charge: Arc<Charge>,
    stopwatch: Stopwatch,
}

impl Footprint {
    pub fn new(charge: Arc<Charge>, stopwatch: Stopwatch, instance: usize) -> Self {
        Self { instance, linear: 0, copied: 0, plan: 0, paid: 0, charge, stopwatch }
    }

    /// The cost of this much linear memory.
    pub fn of_linear(bytes: usize) -> usize {
        // An argument is copied out before the host can refuse it for its size.
        bytes.saturating_add(bytes.saturating_sub(PLAN_BYTES))
    }

    /// Waits until all that has been counted may be used.
    pub async fn pay(&mut self) -> Result<(), Fault> {
        let guest = Self::of_linear(self.linear).max(self.linear + self.copied);
        let owed = (self.instance + guest + self.plan).saturating_sub(self.paid);
        if owed > 0 {
            self.stopwatch.excusing(self.charge.add(owed)).await?;
            self.paid += owed;
        }
        Ok(())
    }

    /// For when the instance has gone.
    pub fn settle(&self) {
        self.charge.settle(self.paid.saturating_sub(self.plan));
    }
}
