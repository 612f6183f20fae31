//! Answers one call's reads: through the gate, tracked, and noting every Secret that it sees.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{
    Case, Permitted, Read,
    gate::{Gate, Verb},
};
use crate::{
    memory,
    model::{Fault, Kind, Object, Reason, Reference, Secrets, Target, http, journal::Journal, json::Members, status},
    sandbox::{Observer, Randomness},
};

/// Each read stays in the host's memory for as long as it can wake the subject.
const MAX_READS: usize = 10_000;
/// Of Secrets, whose values must be learned so that they can be masked.
const YIELD_AFTER_BYTES: usize = 128 << 10;
/// The object, and the forms in which its values are masked.
const SECRET_COPIES: usize = 2;

pub struct Reader {
    pub case: Case,
    given: Arc<Object>,
    now: jiff::Timestamp,
    seen: Mutex<Seen>,
    /// The newest version, which the call's own journal entries move on.
    subject: Mutex<Arc<Object>>,
    journal: Mutex<Journal>,
}

#[derive(Default)]
pub struct Seen {
    pub reads: HashSet<Read>,
    pub secrets: Secrets,
    /// The objects that the call has read, and so may remove.
    pub objects: HashMap<Reference, Arc<Object>>,
    /// The uids of the Secrets and ConfigMaps that it has paid for.
    charged: HashSet<Box<str>>,
}

impl Reader {
    pub fn new(case: Case) -> Self {
        let subject = case.subject.clone().into();
        let journal = Journal::of(&case.subject, &case.owner).into();
        let given = status::as_given(&case.subject, case.owner.subject.kind());
        let reader = Self { given, now: case.outside.now(), case, seen: Mutex::default(), subject, journal };
        reader.note_seen(reader.case.owner.subject.kind(), &reader.case.subject);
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

    pub fn newest_subject(&self) -> Arc<Object> {
        self.subject.lock().clone()
    }

    /// What the call found under a name: `None` if it never looked, `Some(None)` if nothing was there.
    pub fn found(&self, reference: Reference) -> Option<Option<Arc<Object>>> {
        let seen = self.seen.lock();
        let object = seen.objects.get(&reference).cloned();
        (object.is_some() || seen.reads.contains(&Read::Object(reference))).then_some(object)
    }

    /// At least the metadata of an object.
    pub async fn header(&self, target: &Permitted<Target>) -> Result<Option<Arc<Object>>, Fault> {
        self.track(Read::Object(target.reference()))?;
        self.case.world.header(target).await
    }

    pub fn note_planned_secret(&self, secret: &Members) {
        self.seen.lock().secrets.learn(secret.get("data"), secret.get("stringData"));
    }

    /// The objects of a kind that carry the owner's label, proven children or not.
    pub async fn labelled(&self, kind: &Kind) -> Result<Vec<Arc<Object>>, Fault> {
        self.case.world.labelled(&self.gate().kind(Verb::Own, kind).await?, &self.case.owner.id).await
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
        self.case.plugin.check_recorded_reads()
    }

    /// Notes what the call is about to be given. An epoch cannot interrupt the host, so this yields by itself.
    async fn show(&self, kind: &Kind, objects: &[Arc<Object>]) -> Result<(), Fault> {
        if kind.is_bulky() {
            let copies = if kind.is_secret() { SECRET_COPIES } else { 1 };
            let new = objects.iter().filter(|object| self.seen.lock().charged.insert(object.uid.clone()));
            let bytes = new.map(|object| object.json().len()).sum::<usize>();
            memory::charge(copies * bytes).await?;
        }
        let mut bytes = 0;
        for object in objects {
            self.note_seen(kind, object);
            bytes += if kind.is_secret() { object.json().len() } else { 0 };
            if bytes > YIELD_AFTER_BYTES {
                bytes = 0;
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    fn note_seen(&self, kind: &Kind, object: &Arc<Object>) {
        let controller = self.case.controller();
        let mut seen = self.seen.lock();
        if kind.is_secret() {
            seen.secrets.learn(object.value().get("data"), None);
        }
        if controller.removes.iter().chain(&controller.owns).any(|grant| grant.kind == *kind) {
            seen.objects.insert(Reference { kind: kind.clone(), key: object.key.clone() }, object.clone());
        }
    }
}

#[async_trait]
impl Observer for Reader {
    fn subject(&self) -> &Object {
        &self.given
    }

    async fn children(&self, kind: Kind) -> Result<Vec<Arc<Object>>, Fault> {
        let mut children = self.labelled(&kind).await?;
        children.retain(|child| self.case.owner.owns(child));
        self.show(&kind, &children).await?;
        Ok(children)
    }

    async fn get(&self, reference: Reference) -> Result<Option<Arc<Object>>, Fault> {
        let target = self.gate().object(Verb::Read, &reference).await?;
        self.track(Read::Object(target.reference()))?;
        let object = self.case.world.get(&target).await?;
        self.show(&reference.kind, object.as_slice()).await?;
        Ok(object)
    }

    async fn select(&self, kind: Kind, namespace: Option<String>, labels: String) -> Result<Vec<Arc<Object>>, Fault> {
        let selector = labels.parse().map_err(|error: String| Reason::InvalidPlan.because(error))?;
        let query = self.gate().query(kind, namespace.as_deref(), selector).await?;
        self.track(Read::Selection((*query).clone()))?;
        let objects = self.case.world.select(&query).await?;
        self.show(&query.kind, &objects).await?;
        Ok(objects)
    }

    async fn served(&self, kind: Kind) -> Result<bool, Fault> {
        Ok(self.gate().served(Verb::Read, &kind).await?.is_some())
    }

    fn settings(&self) -> String {
        let settings = self.case.outside.settings();
        settings.secret_texts().for_each(|text| self.seen.lock().secrets.learn_text(text));
        settings.json()
    }

    fn now(&self) -> jiff::Timestamp {
        self.now
    }

    fn random(&self, source: Randomness, bytes: &mut [u8]) {
        self.case.outside.random(source, bytes)
    }

    async fn send(&self, request: http::Request) -> Result<http::Response, http::Failure> {
        request.credentials().for_each(|credential| self.seen.lock().secrets.learn_text(credential));
        self.case.outside.send(request).await
    }

    fn note(&self, key: &str) -> Option<String> {
        self.journal.lock().get(key)
    }

    async fn put_note(&self, key: String, value: Option<String>) -> Result<(), Fault> {
        let journal = self.journal.lock().put(key, value)?;
        let stored = self
            .case
            .outside
            .store_journal(&self.case.owner, &self.gate().subject(), &self.newest_subject(), journal)
            .await?;
        *self.subject.lock() = stored;
        Ok(())
    }
}
