//! The real settings, network and journal, for one call.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Daemon;
use crate::{
    engine::{Outside, Permitted},
    execute::{Change, store_journal},
    model::{Fault, Object, Owner, Settings, Target, http},
};

pub struct LiveOutside {
    daemon: Arc<Daemon>,
    plugin: Arc<str>,
    no_settings: Settings,
    changes: Mutex<Vec<Change>>,
}

impl LiveOutside {
    pub fn new(daemon: Arc<Daemon>, plugin: Arc<str>) -> Self {
        Self { daemon, plugin, no_settings: Settings::default(), changes: Mutex::default() }
    }

    /// The call's writes to its journal.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.changes.lock())
    }
}

#[async_trait]
impl Outside for LiveOutside {
    fn settings(&self) -> &Settings {
        self.daemon.options.settings.get(&*self.plugin).unwrap_or(&self.no_settings)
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
        let (stored, changes) = store_journal(&*self.daemon.cache, owner, target, subject, journal).await?;
        self.changes.lock().extend(changes);
        Ok(stored)
    }
}
