//! Writes whose outcome is unknown. One that lands after the finalizer has gone would never be cleaned up.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::writer::Writer;
use crate::{
    engine::Permitted,
    model::{Fault, Reason, Target},
};

/// By then the watch has shown the write, or has been listed again.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);

/// By identity, each with the time at which the server will have given it up.
#[derive(Default)]
pub struct WritesInFlight(HashMap<String, (Permitted<Target>, Instant)>);

impl WritesInFlight {
    pub fn add(&mut self, target: &Permitted<Target>, lands_within: Duration) {
        self.0.insert(target.identity(), (target.clone(), Instant::now() + lands_within));
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, (_, given_up)| given_up.elapsed() < FORGOTTEN_AFTER);
    }

    pub fn open_until(&self) -> Option<Instant> {
        self.0.values().map(|(_, given_up)| *given_up).max().filter(|given_up| *given_up > Instant::now())
    }

    /// Reads each target past the cache. Fails if one exists, so that the next reconcile sees it and cleans it up.
    pub async fn settle(&mut self, writer: &mut Writer<'_>) -> Result<(), Fault> {
        if self.open_until().is_some() {
            return Err(Reason::Unavailable.because("waiting for a write that failed, and may still take effect"));
        }
        let mut any_exists = false;
        for (target, _) in self.0.values() {
            let live = writer.get(target).await.map_err(|error| error.fault(format_args!("read {}", **target)))?;
            any_exists |= live.is_some();
        }
        self.0.clear();
        if any_exists { Err(Fault::superseded()) } else { Ok(()) }
    }
}
