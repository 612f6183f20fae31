//! One watch as its readers see it: a [`Store`], and whether that can be trusted.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::{Notify, watch};

use super::{Listener, budget::Meter};
use crate::model::{Delta, Fault, Kind, Object, Reason, Resource, Store};

/// How long a reader waits for a list.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a watch that outgrew its budgets rests.
const EVICTED_FOR: Duration = Duration::from_secs(120);

/// Which objects of a kind a watch carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// Those with the owner label.
    Children,
    /// All of them; for bulky kinds, their metadata only.
    Everything,
}

#[derive(Clone, PartialEq)]
pub(super) enum State {
    Listing,
    NotServed,
    Failed(Option<Arc<Resource>>, Fault),
    /// The store is whole. It stays so, if stale, while the connection is down.
    Synced(Arc<Resource>),
}

pub struct Watch {
    pub(super) kind: Kind,
    pub filter: Filter,
    pub namespace: Option<Arc<str>>,
    pub meter: Arc<Meter>,
    store: RwLock<Store>,
    state: watch::Sender<State>,
    listener: Arc<dyn Listener>,
    pub(super) redefined: Notify,
    pub(super) doubted: Notify,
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
            state: watch::Sender::new(State::Listing),
            listener,
            redefined: Notify::new(),
            doubted: Notify::new(),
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
            State::Listing | State::NotServed => Ok(None),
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
            State::NotServed => Err(Fault::not_served(&self.kind)),
            State::Listing => Err(self.still_listing()),
        }
    }

    pub fn is_unserved(&self) -> bool {
        *self.state.borrow() == State::NotServed
    }

    pub(super) fn is_synced(&self) -> bool {
        matches!(*self.state.borrow(), State::Synced(_))
    }

    /// `None` until the first list has ended, well or badly.
    pub fn health(&self) -> Option<Result<(), Fault>> {
        match &*self.state.borrow() {
            State::Listing => None,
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

    /// Makes readers wait for a new list.
    pub fn doubt(&self) {
        if self.is_synced() {
            self.state.send_replace(State::Listing);
        }
        self.doubted.notify_one();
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

    /// Frees the store, and tells no one of deletions: its readers fail instead.
    pub(super) async fn evict(&self, resource: Arc<Resource>) {
        let advice = "raise limits.cache in the Plugin, or narrow its namespaces";
        let fault =
            Reason::LimitExceeded.because(format!("caching {} exceeds the plugin's budget: {advice}", self.kind));
        let joined = self.joined.notified();
        self.enter(State::Failed(Some(resource), fault));
        *self.store.write() = Store::default();
        self.meter.admit(0);
        let _ = tokio::time::timeout(EVICTED_FOR, joined).await;
    }

    /// Listeners hear under the lock, so that they hear of changes in order.
    pub(super) fn update<D: IntoIterator<Item = Delta>>(&self, change: impl FnOnce(&mut Store) -> D) {
        let mut store = self.store.write();
        for delta in change(&mut store) {
            self.listener.changed(&self.kind, self.filter, &delta);
        }
    }

    pub(super) fn enter(&self, next: State) {
        let before = self.state.send_replace(next.clone());
        if before != next && before != State::Listing {
            self.listener.availability_changed(&self.kind);
        }
    }

    async fn settled(&self) -> Result<State, Fault> {
        let mut states = self.state.subscribe();
        match tokio::time::timeout(PATIENCE, states.wait_for(|state| *state != State::Listing)).await {
            Ok(Ok(state)) => Ok(state.clone()),
            _ => Err(self.still_listing()),
        }
    }

    fn still_listing(&self) -> Fault {
        Reason::Unavailable.because(format!("the host is still listing {}", self.kind))
    }
}
