//! The real settings, network and journal, for one call.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::board::Serving;
use crate::{
    engine::{Outside, Permitted},
    execute::{Change, store_journal},
    model::{Fault, Object, Owner, Settings, Target, http},
};

pub struct LiveOutside {
    serving: Arc<Serving>,
    changes: Mutex<Vec<Change>>,
}

impl LiveOutside {
    pub fn new(serving: Arc<Serving>) -> Self {
        Self { serving, changes: Mutex::default() }
    }

    /// The call's writes to its journal.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.changes.lock())
    }
}

#[async_trait]
impl Outside for LiveOutside {
    fn settings(&self) -> &Settings {
        &self.serving.settings
    }

    async fn send(&self, request: http::Request) -> Result<http::Response, http::Failure> {
        let Serving { plugin, feeds, egress, .. } = &*self.serving;
        feeds.client().check_term().map_err(|failure| http::Failure::NotSent(failure.message))?;
        egress.send(&plugin.manifest.name, request).await
    }

    async fn store_journal(
        &self,
        owner: &Owner,
        target: &Permitted<Target>,
        subject: &Object,
        journal: Option<String>,
    ) -> Result<Arc<Object>, Fault> {
        let (stored, changes) = store_journal(&*self.serving.feeds, owner, target, subject, journal).await?;
        self.changes.lock().extend(changes);
        Ok(stored)
    }
}
