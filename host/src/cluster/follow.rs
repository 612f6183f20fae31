//! Keeps a [`Watch`] in step with the API server.
//!
//! A stream that ends on time is renewed, and one that ends early is resumed if the server's versions have not gone back.
//! After any other trouble the kind is listed again, since etcd may have been restored meanwhile.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use tokio::time::{interval, sleep, timeout};

use super::{
    Client, Filter,
    collection::{Collection, Event, Events},
    outage::Outage,
    watch::{State, Watch},
};
use crate::{
    execute::Failure,
    model::{Fault, Reason, Version, marks},
};

/// How many times "too many requests" is taken in silence.
const PATIENCE: u32 = 4;
/// How long the server is given to take a changed CRD into use.
const REDEFINITION: Duration = Duration::from_secs(2);

enum End {
    Failed(Failure),
    TooLarge,
}

impl From<Failure> for End {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Watch {
    /// Runs until it is dropped.
    pub async fn run(&self, client: &Client) {
        let mut outage = Outage::default();
        loop {
            tokio::select! {
                biased;
                () = self.doubted.notified() => {}
                () = self.round(client, &mut outage) => {}
            }
        }
    }

    /// From discovery on, until resuming cannot help.
    async fn round(&self, client: &Client, outage: &mut Outage) {
        let resource = match client.discover(&self.kind).await {
            Ok(Some(resource)) => resource,
            Ok(None) => return self.fail(None, &Failure::refused(404, ""), outage).await,
            Err(failure) => return self.fail(None, &failure, outage).await,
        };
        let collection = Collection {
            client,
            resource: &resource,
            namespace: self.namespace.as_deref(),
            selector: if self.filter == Filter::Children { marks::OWNER } else { "" },
            has_bodies: self.has_bodies(),
        };
        let redefined = async {
            self.redefined.notified().await;
            sleep(REDEFINITION).await;
        };
        let Err(end) = tokio::select! {
            end = self.follow(collection, outage) => end,
            () = redefined => return,
        };
        match end {
            End::Failed(failure) => self.fail(Some(collection), &failure, outage).await,
            End::TooLarge => self.evict(resource).await,
        }
    }

    async fn follow(&self, collection: Collection<'_>, outage: &mut Outage) -> Result<Infallible, End> {
        let (mut version, deadline) = (self.list(collection).await?, collection.client.deadline);
        loop {
            // Spread, so that the watches of one start are not all renewed at once.
            let lifetime = Duration::from_secs(deadline.mul_f64(1.5 + fastrand::f64() / 2.0).as_secs().max(1));
            let (asked, mut began) = (Instant::now(), Instant::now());
            let stream = async {
                let events = collection.watch(&version, lifetime).await?;
                began = Instant::now();
                let ended = timeout(lifetime + deadline, self.observe(events, &mut version, deadline)).await;
                outage.note_stream(began.elapsed());
                ended.unwrap_or_else(|_| Err(silence()))
            };
            match stream.await {
                Ok(()) if asked.elapsed() >= lifetime && began.elapsed() < lifetime + deadline => {}
                Ok(()) => {
                    outage.pause().await;
                    check_version(collection, &version).await?;
                }
                // A list would only add to the server's load.
                Err(End::Failed(busy)) if busy.code == Some(429) => {
                    tokio::join!(self.fail(None, &busy, outage), sleep(busy.retry_after.min(deadline)));
                }
                Err(end) => return Err(end),
            }
        }
    }

    async fn list(&self, collection: Collection<'_>) -> Result<Version, End> {
        let (began, mut listed, mut bytes, mut next) = (Instant::now(), Vec::new(), 0, None);
        loop {
            let page = collection.page(next).await?;
            bytes += page.objects.iter().map(|object| object.bytes()).sum::<usize>();
            listed.extend(page.objects);
            self.admit(bytes)?;
            next = page.next;
            if next.is_some() {
                continue;
            }
            if page.version.0.is_empty() {
                return Err(Failure::refused(405, "its server does not support watches").into());
            }
            self.update(|store| store.replace(listed, page.version.clone(), began));
            self.enter(State::Synced(collection.resource.clone()));
            return Ok(page.version);
        }
    }

    /// Returns when the stream ends. One that has not shown a write by the deadline is taken for dead.
    async fn observe(&self, mut events: Events, version: &mut Version, deadline: Duration) -> Result<(), End> {
        let mut checks = interval(deadline / 2);
        loop {
            let event = tokio::select! {
                event = events.next() => event,
                _ = checks.tick() => match self.peek().behind_since() {
                    Some(since) if since.elapsed() > deadline => return Err(silence()),
                    _ => continue,
                },
            };
            let (object, exists) = match event.transpose()? {
                Some(Event::Stored(object)) => (object, true),
                Some(Event::Deleted(object)) => (object, false),
                Some(Event::Bookmark(reached)) => {
                    *version = reached;
                    continue;
                }
                None => return Ok(()),
            };
            *version = object.version.clone();
            self.update(|store| store.observe(object, exists));
            self.admit(0)?;
        }
    }

    fn admit(&self, listed_bytes: usize) -> Result<(), End> {
        let bytes = self.peek().bytes().max(listed_bytes);
        if self.meter.admit(bytes) { Ok(()) } else { Err(End::TooLarge) }
    }

    async fn fail(&self, collection: Option<Collection<'_>>, failure: &Failure, outage: &mut Outage) {
        // The server answers so whenever a version has expired, and for a moment when a kind is new or has changed.
        if matches!(failure.code, Some(410 | 429)) && outage.failures < PATIENCE {
            return outage.pause().await;
        }
        let fault = if failure.is_not_found() {
            self.enter(State::NotServed);
            self.update(|store| store.replace(Vec::new(), Version::default(), Instant::now()));
            Fault::not_served(&self.kind)
        } else {
            let fault = failure.fault(format_args!("watch {}", self.kind));
            if fault.reason != Reason::Unavailable || !self.is_synced() {
                self.enter(State::Failed(collection.map(|collection| collection.resource.clone()), fault.clone()));
            }
            fault
        };
        outage.wait_out(&fault).await;
    }
}

/// A watch from a version that lies ahead would be accepted, and stay silent.
async fn check_version(collection: Collection<'_>, known: &Version) -> Result<(), Failure> {
    match collection.version().await? < *known {
        true => Err(Failure::unanswered("the server's versions have gone back, as after a restore of etcd")),
        false => Ok(()),
    }
}

fn silence() -> End {
    Failure::unanswered("the server has gone silent").into()
}
