//! The real clock, randomness, network and journal, for one call.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use ring::rand::{SecureRandom, SystemRandom};

use super::Daemon;
use crate::{
    cluster::{Change, store_journal},
    engine::{Outside, Permitted},
    model::{Fault, Object, Owner, Reason, Target, http},
};

pub struct LiveOutside {
    daemon: Arc<Daemon>,
    plugin: Arc<str>,
    changes: Mutex<Vec<Change>>,
}

impl LiveOutside {
    pub fn new(daemon: Arc<Daemon>, plugin: Arc<str>) -> Self {
        Self { daemon, plugin, changes: Mutex::default() }
    }

    /// The call's writes to its journal.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.changes.lock())
    }
}

#[async_trait]
impl Outside for LiveOutside {
    fn settings(&self) -> &str {
        self.daemon.options.settings.get(&*self.plugin).map_or("{}", String::as_str)
    }

    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }

    fn random(&self, bytes: &mut [u8]) -> Result<(), Fault> {
        SystemRandom::new()
            .fill(bytes)
            .map_err(|_| Reason::Unavailable.because("the operating system gave no random bytes"))
    }

    async fn send(&self, request: http::Request) -> Result<http::Response, http::Failure> {
        self.daemon.options.egress.send(&self.plugin, request).await
    }

    async fn store_journal(
        &self,
        owner: &Owner,
        target: &Permitted<Target>,
        subject: &Object,
        journal: Option<String>,
    ) -> Result<Arc<Object>, Fault> {
        let (stored, changes) = store_journal(&self.daemon.cache, owner, target, subject, journal).await?;
        self.changes.lock().extend(changes);
        Ok(stored)
    }
}
