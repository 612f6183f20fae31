//! The real settings, network and journal, for one call.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::serving::Serving;
use crate::{
    client::{Api, Cached},
    engine::{Outside, Permitted},
    execute::{Change, JournalWrite},
    model::{Fault, Lock, Object, Owner, Settings, Target, http},
};

pub struct LiveOutside {
    serving: Arc<Serving>,
    target: Target,
    subject: Arc<Object>,
    changes: Lock<Vec<Change>>,
    has_sent: AtomicBool,
    has_journaled: AtomicBool,
    /// Held while a request with an effect, or a journal entry, is under way.
    in_flight: Mutex<()>,
}

impl LiveOutside {
    pub fn new(serving: Arc<Serving>, target: Target, subject: Arc<Object>) -> Self {
        let (has_sent, has_journaled) = Default::default();
        Self { serving, target, subject, changes: Lock::default(), has_sent, has_journaled, in_flight: Mutex::new(()) }
    }

    /// Whether the call has sent a request other than GET and HEAD.
    pub fn has_sent(&self) -> bool {
        self.has_sent.load(SeqCst)
    }

    pub fn has_acted(&self) -> bool {
        self.has_sent() || self.has_journaled.load(SeqCst)
    }

    /// Returns when nothing with an effect is under way.
    pub async fn settled(&self) {
        drop(self.in_flight.lock().await);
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
        let Serving { plugin, view, egress, .. } = &*self.serving;
        let _in_flight = if request.is_read() { None } else { Some(self.in_flight.lock().await) };
        view.check_active().map_err(|error| http::Failure::NotSent(error.message))?;
        let cached = view.cached(&self.target);
        if cached.shows_deletion_of(&self.subject) {
            return Err(http::Failure::NotSent("the subject was deleted during the call".into()));
        }
        if matches!(cached, Cached::Present(now) if now.is_paused()) {
            return Err(http::Failure::NotSent("the subject was paused during the call".into()));
        }
        self.has_sent.fetch_or(!request.is_read(), SeqCst);
        egress.send(&plugin.manifest.name, request).await
    }

    async fn store_journal(
        &self,
        owner: &Owner,
        target: &Permitted<Target>,
        subject: &Object,
        journal: Option<String>,
    ) -> Result<Arc<Object>, Fault> {
        let _in_flight = self.in_flight.lock().await;
        self.has_journaled.store(true, SeqCst);
        let is_own_kind = self.serving.plugin.manifest.defines(target.kind());
        let write = JournalWrite { owner, target, journal, is_own_kind };
        let (stored, changes) = write.send(&*self.serving.view, subject).await?;
        self.changes.lock().extend(changes);
        Ok(stored)
    }
}
