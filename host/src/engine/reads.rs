//! Answers one call's reads: through the gate, tracked, and noting every Secret that it sees.

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{
    Case, Read,
    gate::{Gate, Verb},
};
use crate::{
    model::{Fault, Kind, Object, Reason, Reference, Secrets, json::Members},
    sandbox::Observer,
};

/// Each read stays in the host's memory for as long as it can wake the subject.
const MAX_READS: usize = 10_000;

pub struct Reader {
    pub case: Case,
    now: jiff::Timestamp,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    pub reads: HashSet<Read>,
    pub secrets: Secrets,
}

impl Reader {
    pub fn new(case: Case) -> Self {
        let reader = Self { now: case.outside.now(), case, seen: Mutex::default() };
        reader.note(reader.case.owner.subject.kind(), [&reader.case.subject]);
        // Children wake their subject whether or not the plugin looks at them.
        let children = Read::Children(reader.case.owner.id.clone());
        reader.case.world.track(&children);
        reader.seen.lock().reads.insert(children);
        reader
    }

    pub fn gate(&self) -> Gate<'_> {
        let case = &self.case;
        Gate {
            plugin: &case.plugin.manifest.name,
            controller: case.controller(),
            subject: &case.owner.subject,
            world: &*case.world,
        }
    }

    pub fn take_seen(&self) -> Seen {
        std::mem::take(&mut self.seen.lock())
    }

    pub fn note_planned_secret(&self, secret: &Members) {
        self.seen.lock().secrets.learn(secret.get("data"), secret.get("stringData"));
    }

    /// The objects of a kind that carry the owner's label, proven children or not.
    pub async fn labelled(&self, kind: &Kind) -> Result<Vec<Arc<Object>>, Fault> {
        let objects = self.case.world.labelled(&self.gate().children(kind).await?, &self.case.owner.id).await?;
        self.note(kind, &objects);
        Ok(objects)
    }

    fn track(&self, read: Read) -> Result<(), Fault> {
        let mut seen = self.seen.lock();
        if seen.reads.contains(&read) {
            return Ok(());
        }
        if seen.reads.len() > MAX_READS {
            let message =
                format!("the plugin exceeded its limit of {MAX_READS} different reads: use one select instead");
            return Err(Reason::LimitExceeded.because(message));
        }
        self.case.world.track(&read);
        seen.reads.insert(read);
        Ok(())
    }

    fn note<'a>(&self, kind: &Kind, objects: impl IntoIterator<Item = &'a Arc<Object>>) {
        if kind.is_secret() {
            objects.into_iter().for_each(|secret| self.seen.lock().secrets.learn(secret.value().get("data"), None));
        }
    }
}

#[async_trait]
impl Observer for Reader {
    fn subject(&self) -> &Object {
        &self.case.subject
    }

    async fn children(&self, kind: Kind) -> Result<Vec<Arc<Object>>, Fault> {
        let mut children = self.labelled(&kind).await?;
        children.retain(|child| self.case.owner.owns(child));
        Ok(children)
    }

    async fn get(&self, reference: Reference) -> Result<Option<Arc<Object>>, Fault> {
        let target = self.gate().object(Verb::Read, &reference).await?;
        self.track(Read::Object(target.reference()))?;
        let object = self.case.world.get(&target).await?;
        self.note(&reference.kind, &object);
        Ok(object)
    }

    async fn select(&self, kind: Kind, namespace: Option<String>, labels: String) -> Result<Vec<Arc<Object>>, Fault> {
        let selector = labels.parse().map_err(|error: String| Reason::InvalidPlan.because(error))?;
        let query = self.gate().query(kind, namespace.as_deref(), selector).await?;
        self.track(Read::Selection((*query).clone()))?;
        let objects = self.case.world.select(&query).await?;
        self.note(&query.kind, &objects);
        Ok(objects)
    }

    async fn served(&self, kind: Kind) -> Result<bool, Fault> {
        Ok(self.gate().served(Verb::Read, &kind).await?.is_some())
    }

    fn settings(&self) -> &str {
        self.case.outside.settings()
    }

    fn now(&self) -> jiff::Timestamp {
        self.now
    }

    fn random(&self, bytes: &mut [u8]) -> Result<(), Fault> {
        self.case.outside.random(bytes)
    }
}
