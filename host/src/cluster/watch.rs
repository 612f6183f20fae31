//! Keeps one [`Store`] in step with the API server.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use parking_lot::{RwLock, RwLockReadGuard};
use serde_json::value::RawValue;
use tokio::sync::{Notify, watch};

use super::{
    Client, Listener,
    budget::Meter,
    client::DEADLINE,
    outage::Outage,
    unparsed::{Events, open},
};
use crate::execute::Failure;
use crate::model::{Delta, Fault, Kind, Object, Reason, Resource, Store, marks};

/// A watch that has not shown a write by then is taken for dead, and the kind is listed again.
const MAX_LAG: Duration = Duration::from_secs(30);
/// How many times "too many requests" is taken in silence.
const PATIENCE: u32 = 4;
/// How long the server is given to take a changed CRD into use.
const REDEFINITION: Duration = Duration::from_secs(2);
/// How long a watch that outgrew its budgets rests.
const SHED_FOR: Duration = Duration::from_secs(120);
const PAGE_SIZE: u32 = 250;

/// Which objects of a kind a watch carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// Those with the owner label.
    Children,
    /// All of them; for bulky kinds, their metadata only.
    Everything,
}

#[derive(Clone, PartialEq)]
enum State {
    Starting,
    NotServed,
    Failed(Option<Arc<Resource>>, Fault),
    /// The store is whole. It stays so, if stale, while the connection is down.
    Synced(Arc<Resource>),
}

enum End {
    Failed(Failure),
    TooLarge,
}

pub struct Watch {
    kind: Kind,
    pub filter: Filter,
    pub namespace: Option<Arc<str>>,
    pub meter: Arc<Meter>,
    store: RwLock<Store>,
    state: watch::Sender<State>,
    listener: Arc<dyn Listener>,
    redefined: Notify,
    joined: Notify,
}

impl Watch {
    pub fn new(kind: Kind, filter: Filter, namespace: Option<Arc<str>>, listener: Arc<dyn Listener>) -> Self {
        Self {
            kind,
            filter,
            namespace,
            meter: Arc::default(),
            store: RwLock::default(),
            state: watch::Sender::new(State::Starting),
            listener,
            redefined: Notify::new(),
            joined: Notify::new(),
        }
    }

    pub fn has_bodies(&self) -> bool {
        self.filter == Filter::Children || !self.kind.is_bulky()
    }

    pub async fn resource(&self) -> Result<Option<Arc<Resource>>, Fault> {
        match self.settled().await? {
            State::Synced(resource) | State::Failed(Some(resource), _) => Ok(Some(resource)),
            State::Failed(None, fault) => Err(fault),
            State::Starting | State::NotServed => Ok(None),
        }
    }

    /// Waits for the first list, and fails rather than show a store that is not whole.
    pub async fn read<T>(&self, read: impl FnOnce(&Store) -> T) -> Result<T, Fault> {
        self.settled().await?;
        // The state is looked at under the lock, since a store that has failed may be emptied.
        let (store, state) = (self.store.read(), self.state.borrow().clone());
        match state {
            State::Synced(_) => Ok(read(&store)),
            State::Failed(_, fault) => Err(fault),
            State::Starting | State::NotServed => Err(Fault::not_served(&self.kind)),
        }
    }

    pub fn is_unserved(&self) -> bool {
        *self.state.borrow() == State::NotServed
    }

    /// `None` until the first list has ended, well or badly.
    pub fn health(&self) -> Option<Result<(), Fault>> {
        match &*self.state.borrow() {
            State::Starting => None,
            State::Failed(_, fault) => Some(Err(fault.clone())),
            State::NotServed | State::Synced(_) => Some(Ok(())),
        }
    }

    /// Whatever the store holds now, which proves no absence.
    pub fn peek(&self) -> RwLockReadGuard<'_, Store> {
        self.store.read()
    }

    /// Starts over, because the kind's CRD has changed and with it what its objects look like.
    pub fn redefined(&self) {
        self.redefined.notify_one();
    }

    /// A watch that was dropped for its size is worth another try, because it has a new user.
    pub fn joined(&self) {
        self.joined.notify_waiters();
    }

    pub fn wrote(&self, object: &Arc<Object>, exists: bool) {
        let is_elsewhere =
            self.namespace.as_ref().zip(object.key.namespace.as_ref()).is_some_and(|(own, its)| own != its);
        if !is_elsewhere && (self.filter == Filter::Everything || object.owner_label().is_some()) {
            let object = if self.has_bodies() { object.clone() } else { Arc::new(object.header()) };
            self.update(|store| store.wrote(object, exists, Instant::now()));
        }
    }

    /// Runs until it is dropped, starting over from discovery whenever resuming cannot help.
    pub async fn run(&self, client: &Client) {
        let mut outage = Outage::default();
        loop {
            let (resource, failure) = match client.discover(&self.kind).await {
                Ok(Some(resource)) => {
                    let events = self.events(client, &resource);
                    let redefined = async {
                        self.redefined.notified().await;
                        tokio::time::sleep(REDEFINITION).await;
                    };
                    let end = tokio::select! {
                        end = self.follow(events, &resource, &mut outage) => end,
                        () = redefined => continue,
                    };
                    match end {
                        End::Failed(failure) => (Some(resource), failure),
                        End::TooLarge => {
                            self.shed(resource).await;
                            continue;
                        }
                    }
                }
                Ok(None) => (None, Failure { code: Some(404), message: String::new() }),
                Err(failure) => (None, failure),
            };
            self.fail(resource, &failure, &mut outage).await;
        }
    }

    async fn follow(&self, mut events: Events, resource: &Arc<Resource>, outage: &mut Outage) -> End {
        let mut listing: Option<(Instant, Vec<Arc<Object>>)> = None;
        let mut checks = tokio::time::interval_at((Instant::now() + MAX_LAG).into(), MAX_LAG);
        let (mut heard, mut listed_bytes) = (Instant::now(), 0);
        loop {
            let event = tokio::select! {
                event = events.next() => event.unwrap_or(Err(watcher::Error::NoResourceVersion)),
                _ = checks.tick() => {
                    let waiting_since = if listing.is_some() { Some(heard) } else { self.store.read().behind_since() };
                    if waiting_since.is_some_and(|since| since.elapsed() > MAX_LAG) {
                        return End::Failed(Failure::unanswered("the server has gone silent"));
                    }
                    continue;
                }
            };
            heard = Instant::now();
            let parse = |text: Box<RawValue>| Object::parse(&self.kind, text.get()).map(Arc::new);
            let parsed = match event {
                Ok(Event::Init) => {
                    (listing, listed_bytes) = (Some((Instant::now(), Vec::new())), 0);
                    Ok(())
                }
                Ok(Event::InitApply(text)) => parse(text).map(|object| {
                    listed_bytes += object.bytes();
                    listing.iter_mut().for_each(|(_, all)| all.push(object.clone()));
                }),
                Ok(Event::InitDone) => {
                    if let Some((began, listed)) = listing.take() {
                        self.update(|store| store.replace(listed, began));
                        self.enter(State::Synced(resource.clone()));
                    }
                    Ok(())
                }
                Ok(Event::Apply(text)) => parse(text).map(|object| self.update(|store| store.observe(object, true))),
                Ok(Event::Delete(text)) => parse(text).map(|object| self.update(|store| store.observe(object, false))),
                // The watcher lists again by itself.
                Err(watcher::Error::WatchError(status)) if status.code == 410 => Ok(()),
                Err(error) => match failure(error) {
                    passing if listing.is_none() && matches!(passing.code, None | Some(429 | 503)) => {
                        self.fail(None, &passing, outage).await;
                        Ok(())
                    }
                    failure => return End::Failed(failure),
                },
            };
            if parsed.is_err() {
                return End::Failed(Failure::unanswered("the server sent an object with malformed metadata"));
            }
            if !self.meter.admit(self.store.read().bytes().max(if listing.is_some() { listed_bytes } else { 0 })) {
                return End::TooLarge;
            }
        }
    }

    /// Frees the store, and tells no one of deletions: its readers fail instead.
    async fn shed(&self, resource: Arc<Resource>) {
        let advice = "raise limits.cache in the Plugin, or narrow its namespaces";
        let fault =
            Reason::LimitExceeded.because(format!("caching {} exceeds the plugin's budget: {advice}", self.kind));
        let joined = self.joined.notified();
        self.enter(State::Failed(Some(resource), fault));
        *self.store.write() = Store::default();
        self.meter.admit(0);
        let _ = tokio::time::timeout(SHED_FOR, joined).await;
    }

    async fn fail(&self, resource: Option<Arc<Resource>>, failure: &Failure, outage: &mut Outage) {
        // The server answers so for a moment whenever a kind is new or has changed.
        if failure.code == Some(429) && outage.failures < PATIENCE {
            return outage.pause().await;
        }
        let fault = if failure.is_not_found() {
            self.enter(State::NotServed);
            self.update(|store| store.replace(Vec::new(), Instant::now()));
            Fault::not_served(&self.kind)
        } else {
            let fault = failure.fault(format_args!("watch {}", self.kind));
            if fault.reason != Reason::Unavailable || !matches!(*self.state.borrow(), State::Synced(_)) {
                self.enter(State::Failed(resource, fault.clone()));
            }
            fault
        };
        outage.wait_out(&fault).await;
    }

    /// Listeners hear under the lock, so that they hear of changes in order.
    fn update<D: IntoIterator<Item = Delta>>(&self, change: impl FnOnce(&mut Store) -> D) {
        let mut store = self.store.write();
        for delta in change(&mut store) {
            self.listener.changed(&self.kind, self.filter, &delta);
        }
    }

    fn enter(&self, next: State) {
        let before = self.state.send_replace(next.clone());
        if before != next && before != State::Starting {
            self.listener.availability_changed(&self.kind);
        }
    }

    async fn settled(&self) -> Result<State, Fault> {
        let mut states = self.state.subscribe();
        match tokio::time::timeout(DEADLINE, states.wait_for(|state| *state != State::Starting)).await {
            Ok(Ok(state)) => Ok(state.clone()),
            _ => Err(Reason::Unavailable.because(format!("the host is still listing {}", self.kind))),
        }
    }

    fn events(&self, client: &Client, resource: &Resource) -> Events {
        let mut config = watcher::Config::default().page_size(PAGE_SIZE);
        config.label_selector = (self.filter == Filter::Children).then(|| marks::OWNER.to_owned());
        let namespace = self.namespace.as_deref().filter(|_| resource.namespaced);
        let open = if self.has_bodies() { open::<false> } else { open::<true> };
        open(client.kube.clone(), resource, namespace, config)
    }
}

fn failure(error: watcher::Error) -> Failure {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => error.into(),
        WatchError(status) => (*status).into(),
        NoResourceVersion => Failure { code: Some(405), message: "its server does not support watches".into() },
    }
}
