//! The daemon's shared state: who serves which kind, who read what, and who runs next.
//!
//! Watches call in while they hold their store's lock, so nothing here may read the cache.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    queue::{self, Cause, Next, Queue, Timing, Urgency},
    read_index::ReadIndex,
    results::{Counts, LastResult},
    worker::SubjectState,
};
use crate::{
    cluster::{Feeds, Filter, Listener},
    egress::Egress,
    engine::Read,
    model::{Controller, Delta, Key, Kind, Manifest, Object, Settings, Stamp, text::one_line},
    sandbox::Plugin,
};

/// A version of a plugin that is in service.
pub struct Serving {
    pub plugin: Arc<Plugin>,
    pub feeds: Arc<Feeds>,
    pub settings: Settings,
    pub egress: Arc<Egress>,
}

impl Serving {
    /// The watches that could show them are about to close, so this is the last chance to tell.
    fn warn_of_children_abandoned_by(&self, next: &Manifest) {
        let owned = self.plugin.manifest.controllers.iter().flat_map(|controller| &controller.owns);
        for kind in owned.map(|grant| &grant.kind).collect::<BTreeSet<_>>() {
            let mut children = self.feeds.peek_children(kind);
            children.retain(|child| next.abandons(kind, child));
            if let Some(first) = children.first() {
                let (Manifest { name, version, .. }, others) = (next, children.len() - 1);
                let (child, advice) = (one_line(&format!("{} {}", kind.name, first.key)), "`peapod diff` lists them");
                tracing::warn!(
                    "{name} {version} leaves behind {child} and {others} more, which it no longer owns: {advice}"
                );
            }
        }
    }
}

/// A controller, whatever its version, so that two versions never run one subject at once.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ControllerId {
    pub plugin: Arc<str>,
    pub controller: String,
    /// The subjects' kind, in no version of its API.
    group: String,
    kind: Arc<str>,
}

impl ControllerId {
    pub fn of(plugin: &str, controller: &Controller) -> Self {
        let kind = &controller.subjects.kind;
        Self {
            plugin: plugin.into(),
            controller: controller.name.clone(),
            group: kind.group().into(),
            kind: kind.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Request {
    pub role: Arc<ControllerId>,
    pub key: Key,
}

impl queue::Item for Request {
    type Lane = Arc<str>;
    type Stamp = Stamp;

    fn lane(&self) -> Arc<str> {
        self.role.plugin.clone()
    }
}

/// What is kept about a subject, and how its last telling turn went.
type Record = (SubjectState, Option<LastResult>);

/// A job whose turn has come.
pub struct Reconcile {
    pub job: Request,
    pub cause: Cause,
    pub notes: SubjectState,
    pub run: Option<Timing>,
    /// `None` if the plugin has been removed.
    pub serving: Option<Arc<Serving>>,
}

#[derive(Default)]
pub struct Scheduler {
    state: Mutex<State>,
    stirred: Notify,
}

#[derive(Default)]
struct State {
    plugins: HashMap<Arc<str>, Arc<Serving>>,
    roles: HashMap<Kind, Vec<Arc<ControllerId>>>,
    /// Every subject that has run and still exists. A running job has taken its notes along.
    subjects: HashMap<Arc<ControllerId>, HashMap<Key, Record>>,
    wakes: ReadIndex<Request>,
    queue: Queue<Request>,
}

impl Scheduler {
    pub fn serving(&self, plugin: &str) -> Option<Arc<Serving>> {
        self.state.lock().plugins.get(plugin).cloned()
    }

    pub fn all_serving(&self) -> Vec<Arc<Serving>> {
        self.state.lock().plugins.values().cloned().collect()
    }

    /// Whether none of the plugin's subjects is running or waits for a slot.
    pub fn is_idle(&self, plugin: &str) -> bool {
        self.state.lock().queue.is_idle(&plugin.into())
    }

    /// A plugin's subjects, by controller.
    pub fn counts_by_controller(&self, plugin: &str) -> HashMap<String, Counts> {
        let (state, mut counts_by_controller) = (self.state.lock(), HashMap::<String, Counts>::new());
        for (role, subjects) in state.subjects.iter().filter(|(role, _)| &*role.plugin == plugin) {
            let counts = counts_by_controller.entry(role.controller.clone()).or_default();
            subjects.values().filter_map(|(_, standing)| *standing).for_each(|standing| counts.count(standing));
        }
        counts_by_controller
    }

    /// Tells of each job that is running or waits for a slot.
    pub fn survey(&self, mut tell: impl FnMut(&ControllerId, Option<Timing>)) {
        self.state.lock().queue.due().for_each(|(job, run)| tell(&job.role, run));
    }

    /// Puts a version in service, or with `None` removes the plugin, and wakes all its subjects.
    pub fn serve(&self, name: &str, serving: Option<Arc<Serving>>) {
        if let Some((before, next)) = self.serving(name).zip(serving.as_ref())
            && before.plugin.digest != next.plugin.digest
        {
            before.warn_of_children_abandoned_by(&next.plugin.manifest);
        }
        let controllers = serving.iter().flat_map(|serving| &serving.plugin.manifest.controllers);
        let roles: Vec<_> = controllers
            .map(|controller| (&controller.subjects.kind, Arc::new(ControllerId::of(name, controller))))
            .collect();
        self.stir(|state| {
            state.roles.retain(|_, roles| {
                roles.retain(|role| &*role.plugin != name);
                !roles.is_empty()
            });
            roles.iter().for_each(|(kind, role)| state.roles.entry((*kind).clone()).or_default().push(role.clone()));
            state.plugins.remove(name);
            state.plugins.extend(serving.clone().map(|serving| (name.into(), serving)));
        });
        // After the roles are in place, so that an object is either listed here or heard of.
        let mut cached = Vec::new();
        for (kind, role) in roles {
            let subjects = serving.iter().flat_map(|serving| serving.feeds.peek(kind));
            cached.extend(subjects.map(|it| (Request { role: role.clone(), key: it.key.clone() }, urgency_of(&it))));
        }
        // In one step, or a subject that is both known and cached could run twice.
        self.stir(|state| {
            cached.iter().for_each(|(job, urgency)| state.queue.wake(job, None, *urgency));
            state.wake_subjects(|role| &*role.plugin == name);
        });
    }

    /// Waits for a job to be due. Dropping the future loses nothing.
    pub async fn next(&self) -> Reconcile {
        loop {
            let timer = match self.state.lock().take() {
                Ok(turn) => return turn,
                Err(timer) => timer,
            };
            match timer {
                Some(at) => drop(tokio::time::timeout_at(at.into(), self.stirred.notified()).await),
                None => self.stirred.notified().await,
            }
        }
    }

    pub fn track(&self, job: &Request, read: &Read) {
        self.state.lock().wakes.track(job, read);
    }

    /// Ends a turn. With no notes, the subject is forgotten until something wakes it. With no standing, it keeps its last.
    pub fn finish(&self, job: Request, notes: Option<Record>, reads: &HashSet<Read>, next: &Next<Stamp>) {
        self.stir(|state| {
            state.wakes.retain(&job, reads);
            let subjects = state.subjects.entry(job.role.clone()).or_default();
            match notes {
                Some((notes, standing)) => {
                    let before = subjects.get(&job.key).and_then(|(_, standing)| *standing);
                    subjects.insert(job.key.clone(), (notes, standing.or(before)))
                }
                None => subjects.remove(&job.key),
            };
            if subjects.is_empty() {
                state.subjects.remove(&job.role);
            }
            state.queue.finish(job, next);
        });
    }

    fn stir(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.stirred.notify_one();
    }
}

impl State {
    /// The next turn, or else the time of the next timer.
    fn take(&mut self) -> Result<Reconcile, Option<Instant>> {
        let (job, cause) = self.queue.take(Instant::now()).ok_or_else(|| self.queue.next_timer())?;
        let (notes, _) = self.subjects.entry(job.role.clone()).or_default().entry(job.key.clone()).or_default();
        let (notes, run) = (std::mem::take(notes), self.queue.run_of(&job));
        Ok(Reconcile { run, serving: self.plugins.get(&job.role.plugin).cloned(), job, cause, notes })
    }

    fn wake_subjects(&mut self, chosen: impl Fn(&ControllerId) -> bool) {
        for (role, subjects) in self.subjects.iter().filter(|(role, _)| chosen(role)) {
            subjects.keys().for_each(|key| {
                self.queue.wake(&Request { role: role.clone(), key: key.clone() }, None, Urgency::Routine)
            });
        }
    }
}

/// For a subject that was found in a list, as all are after a start.
fn urgency_of(subject: &Object) -> Urgency {
    let observed = subject.status().get("observedGeneration").and_then(|observed| observed.as_i64());
    if subject.terminating || observed < subject.generation { Urgency::Missed } else { Urgency::Routine }
}

impl Listener for Scheduler {
    fn changed(&self, kind: &Kind, filter: Filter, delta: &Delta) {
        let (stamp, urgency) = (Some(delta.stamp()), if delta.listed { Urgency::Missed } else { Urgency::Fresh });
        self.stir(|State { roles, wakes, queue, .. }| {
            wakes.readers_of(kind, delta).into_iter().for_each(|job| queue.wake(job, stamp, urgency));
            if let (Filter::Everything, Some(roles), Some(object)) = (filter, roles.get(kind), delta.objects().next()) {
                let urgency = if delta.listed && delta.before.is_none() { urgency_of(object) } else { urgency };
                for role in roles {
                    queue.wake(&Request { role: role.clone(), key: object.key.clone() }, stamp, urgency);
                }
            }
        });
    }

    fn availability_changed(&self, kind: &Kind) {
        self.stir(|state| {
            let declares = |serving: &Serving| serving.plugin.manifest.kinds().contains(kind);
            let users: HashSet<Arc<str>> =
                state.plugins.iter().filter(|(_, serving)| declares(serving)).map(|(name, _)| name.clone()).collect();
            state.wake_subjects(|role| users.contains(&role.plugin));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controller_keeps_its_role_when_its_kind_moves_to_another_api_version() {
        let role = |api_version: &str| {
            let controller = serde_json::json!({"name": "c", "for": {"apiVersion": api_version, "kind": "K"}});
            ControllerId::of("p", &serde_json::from_value(controller).unwrap())
        };
        assert_eq!(role("a.test/v1"), role("a.test/v2"));
        assert_ne!(role("a.test/v1"), role("b.test/v1"));
    }
}
