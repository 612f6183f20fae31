//! Measures a guest's own time, and interrupts guests so that they share the threads.

use std::{
    future::poll_fn,
    pin::pin,
    sync::Arc,
    thread::{self, Thread},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

const TICK: Duration = Duration::from_millis(2);

/// Advances the engine's epoch while any call runs, and sleeps otherwise.
pub struct Ticker {
    calls: Arc<()>,
    thread: Thread,
}

impl Ticker {
    pub fn start(engine: wasmtime::Engine) -> std::io::Result<Self> {
        let calls = Arc::new(());
        let holders = Arc::downgrade(&calls);
        let tick = move || {
            loop {
                match holders.strong_count() {
                    0 => return,
                    1 => thread::park(),
                    _ => {
                        thread::sleep(TICK);
                        engine.increment_epoch();
                    }
                }
            }
        };
        Ok(Self { calls, thread: thread::Builder::new().name("epoch".into()).spawn(tick)?.thread().clone() })
    }

    /// Ticks for as long as the result lives.
    pub fn hold(&self) -> Arc<()> {
        let hold = self.calls.clone();
        self.thread.unpark();
        hold
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        drop(std::mem::take(&mut self.calls));
        self.thread.unpark();
    }
}

/// The time that a guest has spent running or sleeping. It stands still while the guest waits for
/// a thread or for the cluster, so a busy neighbour or a slow server cannot push it over its limit.
#[derive(Clone)]
pub struct Stopwatch(Arc<Mutex<Reading>>);

struct Reading {
    before: Duration,
    running_since: Option<Instant>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self(Arc::new(Mutex::new(Reading { before: Duration::ZERO, running_since: Some(Instant::now()) })))
    }

    pub fn elapsed(&self) -> Duration {
        let reading = self.0.lock();
        reading.before + reading.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Counts the work that `future` does, but not the time for which it waits.
    pub async fn excusing<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        poll_fn(|context| {
            self.0.lock().running_since.get_or_insert_with(Instant::now);
            let poll = future.as_mut().poll(context);
            if poll.is_pending() {
                let before = self.elapsed();
                *self.0.lock() = Reading { before, running_since: None };
            }
            poll
        })
        .await
    }

    pub async fn reaches(&self, limit: Duration) {
        while let Some(left) = limit.checked_sub(self.elapsed()) {
            tokio::time::sleep(left.max(TICK)).await;
        }
    }
}

/// Adds up the processor's time over the polls of `future`, which may each be on another thread.
pub async fn with_cpu_time<T>(future: impl Future<Output = T>) -> (T, Duration) {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let (mut future, mut used) = (pin!(future), Duration::ZERO);
    let result = poll_fn(|context| {
        let before = now();
        let poll = future.as_mut().poll(context);
        used += now().saturating_sub(before);
        poll
    })
    .await;
    (result, used)
}
