//! The instances, memory and threads that one sort of call shares. Reconciles have a lane, and webhooks another.

use std::sync::Arc;

use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use super::{
    limits::{INSTANCES, MEMORIES},
    long_calls::LongCalls,
};
use crate::memory::{Account, Charge, Pool};

pub struct Lane {
    pub memory: Arc<Pool>,
    pub long_calls: LongCalls,
    /// Counts memories, of which most instances have one.
    calls: Arc<Semaphore>,
}

/// What one plugin may take of a lane.
pub struct Allowance {
    pub lane: Arc<Lane>,
    pub account: Arc<Account>,
    instances: Arc<Semaphore>,
    memories: u32,
}

/// The right to make one instance, within the plugin's limit and the host's.
pub(crate) struct Reservation {
    /// Whoever keeps the call's plan should keep this too.
    pub charge: Arc<Charge>,
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

impl Lane {
    pub fn new(calls: usize, memory: Arc<Pool>, threads: &Handle) -> Arc<Self> {
        let long_calls = LongCalls::among(threads.metrics().num_workers());
        Arc::new(Self { memory, long_calls, calls: Semaphore::new(calls * MEMORIES).into() })
    }

    /// For a plugin whose instances have this many memories, and take up to this many bytes.
    pub fn allowance(self: &Arc<Self>, memories: u32, bytes: usize) -> Allowance {
        let instances = Semaphore::new(INSTANCES).into();
        Allowance { lane: self.clone(), account: self.memory.account(bytes), instances, memories }
    }
}

impl Allowance {
    /// Waits until a call could start at once.
    pub async fn reserve(&self) -> Reservation {
        let own = self.instances.clone().acquire_owned().await;
        let shared = self.lane.calls.clone().acquire_many_owned(self.memories).await;
        Reservation { charge: self.account.open(), _permits: [own.ok(), shared.ok()] }
    }
}
