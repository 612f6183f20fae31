//! What the daemon remembers of each subject between its reconciles.

use std::{collections::HashMap, sync::Arc};

use super::{
    controllers::{ControllerId, Request},
    requeue::RateLimiter,
    results::{Counts, LastResult},
};
use crate::{
    cluster::EventMemory,
    execute::Memory,
    model::{Event, Key},
};

#[derive(Default)]
pub struct SubjectState {
    pub writes: Memory,
    pub events: EventMemory,
    pub limiter: RateLimiter,
    /// The last verdict that was logged, so that a retry does not repeat it.
    pub logged: Option<u64>,
    /// The warning about a subject that never settles, for as long as that lasts.
    pub never_settles: Option<Event>,
    pub last_result: Option<LastResult>,
}

/// Every subject that has been reconciled and still exists.
#[derive(Default)]
pub struct Subjects(HashMap<Arc<ControllerId>, HashMap<Key, SubjectState>>);

impl Subjects {
    /// Hands the state to a reconcile. A copy of the last result stays, so that the subject is counted meanwhile.
    pub fn take(&mut self, request: &Request) -> SubjectState {
        let state = self.0.entry(request.controller.clone()).or_default().entry(request.key.clone()).or_default();
        let last_result = state.last_result;
        std::mem::replace(state, SubjectState { last_result, ..SubjectState::default() })
    }

    pub fn put_back(&mut self, request: &Request, state: SubjectState) {
        self.0.entry(request.controller.clone()).or_default().insert(request.key.clone(), state);
    }

    pub fn forget(&mut self, request: &Request) {
        let Some(subjects) = self.0.get_mut(&request.controller) else { return };
        subjects.remove(&request.key);
        if subjects.is_empty() {
            self.0.remove(&request.controller);
        }
    }

    pub fn of(&self, plugin: &str) -> impl Iterator<Item = Request> {
        let own = self.0.iter().filter(move |(id, _)| &*id.plugin == plugin);
        own.flat_map(|(id, subjects)| subjects.keys().map(|key| Request { controller: id.clone(), key: key.clone() }))
    }

    /// By the controller's name.
    pub fn counts(&self, plugin: &str) -> HashMap<String, Counts> {
        let mut counts = HashMap::<String, Counts>::new();
        for (id, subjects) in self.0.iter().filter(|(id, _)| &*id.plugin == plugin) {
            let counts = counts.entry(id.controller.clone()).or_default();
            subjects.values().filter_map(|state| state.last_result).for_each(|result| counts.count(result));
        }
        counts
    }
}
