//! Decides which subject runs next. A wake is delayed or merged, never dropped.
//!
//! An item is never handed out twice at once. Lanes, one for each plugin, take turns. Within one, what is more
//! urgent goes first.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    hash::Hash,
    time::{Duration, Instant},
};

const SLOTS: usize = 64;
pub const SLOTS_PER_LANE: usize = 16;
/// One in this many of a lane's turns goes to whatever has waited longest, so that nothing starves.
const BY_AGE: u64 = 4;

pub trait Item: Clone + Eq + Hash {
    type Lane: Clone + Eq + Hash;
    /// Identifies the change behind a wake.
    type Stamp: Eq + Hash;

    fn lane(&self) -> Self::Lane;
}

/// Why an item runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Outside,
    /// Only its own writes came back.
    Echo,
    Timer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// It has just changed, and someone may be waiting.
    Fresh,
    /// It changed while nothing was watching.
    Missed,
    /// Most likely there is nothing to do.
    Routine,
}

/// When an item that has just run should run again, if nothing outside wakes it.
pub struct Next<S> {
    /// Its own writes.
    pub echoes: HashSet<S>,
    /// If any of those woke it.
    pub on_echo: Instant,
    pub timer: Option<Instant>,
    /// If set, it runs then, and not even a stranger's change brings that forward.
    pub rest_until: Option<Instant>,
}

enum State<S> {
    /// Since when.
    Ready(Cause, Place, Instant),
    /// With the cause `Outside` it is resting, and a further wake adds nothing.
    Delayed(Timer, Cause, Urgency),
    /// With the wakes that arrived meanwhile. Whose they are shows only when the run has ended.
    Running(HashMap<Option<S>, Urgency>, Urgency, Timing),
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub began: Instant,
    pub waited: Duration,
}

type Timer = (Instant, u64);

/// With the item's ticket, which tells how long it has been ready.
type Place = (Urgency, u64);

struct Lane<I> {
    ready: BTreeMap<Place, I>,
    running: usize,
    taken: u64,
}

impl<I> Lane<I> {
    fn take(&mut self) -> Option<(Place, I)> {
        self.taken += 1;
        if !self.taken.is_multiple_of(BY_AGE) {
            return self.ready.pop_first();
        }
        let head = |urgency| self.ready.range((urgency, 0)..).next().map(|(place, _)| *place);
        let heads = [Urgency::Fresh, Urgency::Missed, Urgency::Routine].into_iter().filter_map(head);
        let oldest = heads.min_by_key(|(_, ticket)| *ticket)?;
        self.ready.remove_entry(&oldest)
    }
}

pub struct Queue<I: Item> {
    states: HashMap<I, State<I::Stamp>>,
    lanes: HashMap<I::Lane, Lane<I>>,
    /// The lanes that have ready items.
    turns: VecDeque<I::Lane>,
    timers: BTreeMap<Timer, I>,
    tickets: u64,
    running: usize,
}

impl<I: Item> Default for Queue<I> {
    fn default() -> Self {
        Self {
            states: HashMap::new(),
            lanes: HashMap::new(),
            turns: VecDeque::new(),
            timers: BTreeMap::new(),
            tickets: 0,
            running: 0,
        }
    }
}

impl<I: Item> Queue<I> {
    pub fn wake(&mut self, item: &I, stamp: Option<I::Stamp>, urgency: Urgency) {
        match self.states.get_mut(item) {
            Some(State::Running(wakes, ..)) => {
                wakes.entry(stamp).and_modify(|earlier| *earlier = urgency.min(*earlier)).or_insert(urgency);
            }
            Some(State::Ready(cause, place, _)) => {
                *cause = Cause::Outside;
                if let Some(lane) = self.lanes.get_mut(&item.lane()).filter(|_| urgency < place.0) {
                    lane.ready.remove(place);
                    place.0 = urgency;
                    lane.ready.insert(*place, item.clone());
                }
            }
            Some(State::Delayed(_, Cause::Outside, _)) => {}
            Some(State::Delayed(timer, _, earlier)) => {
                self.timers.remove(timer);
                let urgency = urgency.min(*earlier);
                self.push(item.clone(), Cause::Outside, urgency);
            }
            None => self.push(item.clone(), Cause::Outside, urgency),
        }
    }

    /// The next item to run, which stays taken until it is finished.
    pub fn take(&mut self, now: Instant) -> Option<(I, Cause)> {
        while let Some(due) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let item = due.remove();
            if let Some(&State::Delayed(_, cause, urgency)) = self.states.get(&item) {
                self.push(item, cause, urgency);
            }
        }
        // A lane may hold only as many slots as it leaves free, so slow lanes never hold them all.
        let allowed = Some(SLOTS_PER_LANE.min(SLOTS - self.running)).filter(|allowed| *allowed > 0)?;
        let turn =
            self.turns.iter().position(|lane| self.lanes.get(lane).is_some_and(|lane| lane.running < allowed))?;
        let name = self.turns.remove(turn)?;
        let lane = self.lanes.get_mut(&name)?;
        let ((urgency, _), item) = lane.take()?;
        lane.running += 1;
        self.running += 1;
        if !lane.ready.is_empty() {
            self.turns.push_back(name);
        }
        let (cause, since) = match self.states.get(&item) {
            Some(&State::Ready(cause, _, since)) => (cause, since),
            _ => (Cause::Outside, now),
        };
        let run = Timing { began: now, waited: now.saturating_duration_since(since) };
        self.states.insert(item.clone(), State::Running(HashMap::new(), urgency, run));
        Some((item, cause))
    }

    pub fn run_of(&self, item: &I) -> Option<Timing> {
        match self.states.get(item)? {
            State::Running(.., run) => Some(*run),
            _ => None,
        }
    }

    /// The items that are running, and with `None` those that wait only for a slot.
    pub fn due(&self) -> impl Iterator<Item = (&I, Option<Timing>)> {
        self.states.iter().filter_map(|(item, state)| match state {
            State::Ready(..) => Some((item, None)),
            State::Running(.., run) => Some((item, Some(*run))),
            State::Delayed(..) => None,
        })
    }

    pub fn is_idle(&self, lane: &I::Lane) -> bool {
        !self.lanes.contains_key(lane)
    }

    pub fn finish(&mut self, item: I, next: &Next<I::Stamp>) {
        let Some(State::Running(wakes, urgency, _)) = self.states.remove(&item) else { return };
        self.running -= 1;
        if let Some(lane) = self.lanes.get_mut(&item.lane()) {
            lane.running -= 1;
            if lane.running == 0 && lane.ready.is_empty() {
                self.lanes.remove(&item.lane());
            }
        }
        // A burst leaves the table as large as it was at its height.
        if self.states.len() < self.states.capacity() / 8 {
            self.states.shrink_to(SLOTS);
        }
        if let Some(at) = next.rest_until {
            return self.delay(item, at, Cause::Outside, urgency);
        }
        let strangers =
            wakes.iter().filter(|(stamp, _)| stamp.as_ref().is_none_or(|stamp| !next.echoes.contains(stamp)));
        if let Some(urgency) = strangers.map(|(_, urgency)| *urgency).min() {
            return self.push(item, Cause::Outside, urgency);
        }
        // An echo carries on the work of this run, as after storing a finalizer.
        let echo = (!wakes.is_empty()).then_some((next.on_echo, Cause::Echo, urgency));
        let timer = next.timer.map(|at| (at, Cause::Timer, Urgency::Routine));
        if let Some((at, cause, urgency)) = timer.into_iter().chain(echo).min_by_key(|(at, ..)| *at) {
            self.delay(item, at, cause, urgency);
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.keys().next().map(|(at, _)| *at)
    }

    fn delay(&mut self, item: I, at: Instant, cause: Cause, urgency: Urgency) {
        self.tickets += 1;
        self.timers.insert((at, self.tickets), item.clone());
        self.states.insert(item, State::Delayed((at, self.tickets), cause, urgency));
    }

    fn push(&mut self, item: I, cause: Cause, urgency: Urgency) {
        let lane =
            self.lanes.entry(item.lane()).or_insert_with(|| Lane { ready: BTreeMap::new(), running: 0, taken: 0 });
        if lane.ready.is_empty() {
            self.turns.push_back(item.lane());
        }
        self.tickets += 1;
        lane.ready.insert((urgency, self.tickets), item.clone());
        self.states.insert(item, State::Ready(cause, (urgency, self.tickets), Instant::now()));
    }
}

#[cfg(test)]
mod tests;
