//! The real settings, network and journal, for one call.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::scheduler::Serving;
use crate::{
    engine::{Outside, Permitted},
    execute::{Change, store_journal},
    model::{Fault, Object, Owner, Settings, Target, http},
};

pub struct LiveOutside {
    serving: Arc<Serving>,
    changes: Mutex<Vec<Change>>,
    has_acted: AtomicBool,
}

impl LiveOutside {
    pub fn new(serving: Arc<Serving>) -> Self {
        Self { serving, changes: Mutex::default(), has_acted: false.into() }
    }

    pub fn has_acted(&self) -> bool {
        self.has_acted.load(SeqCst)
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
        self.has_acted.fetch_or(!request.is_read(), SeqCst);
        egress.send(&plugin.manifest.name, request).await
    }

    async fn store_journal(
        &self,
        owner: &Owner,
        target: &Permitted<Target>,
        subject: &Object,
        journal: Option<String>,
    ) -> Result<Arc<Object>, Fault> {
        self.has_acted.store(true, SeqCst);
        let (stored, changes) = store_journal(&*self.serving.feeds, owner, target, subject, journal).await?;
        self.changes.lock().extend(changes);
        Ok(stored)
    }
}
