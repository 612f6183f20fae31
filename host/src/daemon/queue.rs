//! Decides which subject runs next. A wake is delayed or merged, never dropped.
//!
//! An item is never handed out twice at once. Lanes, one for each plugin, take turns.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    hash::Hash,
    time::{Duration, Instant},
};

const SLOTS: usize = 64;
pub const SLOTS_PER_LANE: usize = 16;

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
    Ready(Cause, Instant),
    /// With the cause `Outside` it is resting, and a further wake adds nothing.
    Delayed(Timer, Cause),
    /// With the wakes that arrived meanwhile. Whose they are shows only when the run has ended.
    Running(HashSet<Option<S>>, Run),
}

#[derive(Clone, Copy)]
pub struct Run {
    pub began: Instant,
    pub waited: Duration,
}

type Timer = (Instant, u64);

struct Lane<I> {
    ready: VecDeque<I>,
    running: usize,
}

pub struct Queue<I: Item> {
    states: HashMap<I, State<I::Stamp>>,
    lanes: HashMap<I::Lane, Lane<I>>,
    /// The lanes that have ready items.
    turns: VecDeque<I::Lane>,
    timers: BTreeMap<Timer, I>,
    timers_set: u64,
    running: usize,
}

impl<I: Item> Default for Queue<I> {
    fn default() -> Self {
        Self {
            states: HashMap::new(),
            lanes: HashMap::new(),
            turns: VecDeque::new(),
            timers: BTreeMap::new(),
            timers_set: 0,
            running: 0,
        }
    }
}

impl<I: Item> Queue<I> {
    pub fn wake(&mut self, item: &I, stamp: Option<I::Stamp>) {
        match self.states.get_mut(item) {
            Some(State::Running(wakes, _)) => drop(wakes.insert(stamp)),
            Some(State::Ready(cause, _)) => *cause = Cause::Outside,
            Some(State::Delayed(_, Cause::Outside)) => {}
            Some(State::Delayed(timer, _)) => {
                self.timers.remove(timer);
                self.push(item.clone(), Cause::Outside);
            }
            None => self.push(item.clone(), Cause::Outside),
        }
    }

    /// The next item to run, which stays taken until it is finished.
    pub fn take(&mut self, now: Instant) -> Option<(I, Cause)> {
        while let Some(due) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let item = due.remove();
            if let Some(&State::Delayed(_, cause)) = self.states.get(&item) {
                self.push(item, cause);
            }
        }
        // A lane may hold only as many slots as it leaves free, so slow lanes never hold them all.
        let allowed = SLOTS_PER_LANE.min(SLOTS - self.running);
        let turn =
            self.turns.iter().position(|lane| self.lanes.get(lane).is_some_and(|lane| lane.running < allowed))?;
        let name = self.turns.remove(turn)?;
        let lane = self.lanes.get_mut(&name)?;
        let item = lane.ready.pop_front()?;
        lane.running += 1;
        self.running += 1;
        if !lane.ready.is_empty() {
            self.turns.push_back(name);
        }
        let (cause, since) = match self.states.get(&item) {
            Some(&State::Ready(cause, since)) => (cause, since),
            _ => (Cause::Outside, now),
        };
        let run = Run { began: now, waited: now.saturating_duration_since(since) };
        self.states.insert(item.clone(), State::Running(HashSet::new(), run));
        Some((item, cause))
    }

    pub fn run_of(&self, item: &I) -> Option<Run> {
        match self.states.get(item)? {
            State::Running(_, run) => Some(*run),
            _ => None,
        }
    }

    /// The items that are running, and with `None` those that wait only for a slot.
    pub fn due(&self) -> impl Iterator<Item = (&I, Option<Run>)> {
        self.states.iter().filter_map(|(item, state)| match state {
            State::Ready(..) => Some((item, None)),
            State::Running(_, run) => Some((item, Some(*run))),
            State::Delayed(..) => None,
        })
    }

    pub fn is_idle(&self, lane: &I::Lane) -> bool {
        !self.lanes.contains_key(lane)
    }

    pub fn finish(&mut self, item: I, next: &Next<I::Stamp>) {
        let Some(State::Running(wakes, _)) = self.states.remove(&item) else { return };
        self.running -= 1;
        if let Some(lane) = self.lanes.get_mut(&item.lane()) {
            lane.running -= 1;
            if lane.running == 0 && lane.ready.is_empty() {
                self.lanes.remove(&item.lane());
            }
        }
        if let Some(at) = next.rest_until {
            return self.delay(item, at, Cause::Outside);
        }
        if wakes.iter().any(|stamp| stamp.as_ref().is_none_or(|stamp| !next.echoes.contains(stamp))) {
            return self.push(item, Cause::Outside);
        }
        let echo = (!wakes.is_empty()).then_some((next.on_echo, Cause::Echo));
        if let Some((at, cause)) =
            next.timer.map(|at| (at, Cause::Timer)).into_iter().chain(echo).min_by_key(|(at, _)| *at)
        {
            self.delay(item, at, cause);
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.keys().next().map(|(at, _)| *at)
    }

    fn delay(&mut self, item: I, at: Instant, cause: Cause) {
        self.timers_set += 1;
        self.timers.insert((at, self.timers_set), item.clone());
        self.states.insert(item, State::Delayed((at, self.timers_set), cause));
    }

    fn push(&mut self, item: I, cause: Cause) {
        let lane = self.lanes.entry(item.lane()).or_insert_with(|| Lane { ready: VecDeque::new(), running: 0 });
        if lane.ready.is_empty() {
            self.turns.push_back(item.lane());
        }
        lane.ready.push_back(item.clone());
        self.states.insert(item, State::Ready(cause, Instant::now()));
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    impl Item for (u8, u32) {
        type Lane = u8;
        type Stamp = u8;

        fn lane(&self) -> u8 {
            self.0
        }
    }

    fn after(on_echo: Instant, timer: Option<Instant>) -> Next<u8> {
        Next { echoes: HashSet::from([1]), on_echo, timer, rest_until: None }
    }

    #[test]
    fn an_echo_waits_out_the_backoff_and_a_strangers_change_does_not() {
        let (now, item) = (Instant::now(), (0, 0));
        let later = now + Duration::from_secs(5);
        for (stamp, runs_now) in [(1, false), (2, true)] {
            let mut queue = Queue::default();
            queue.wake(&item, None);
            queue.take(now).unwrap();
            queue.wake(&item, Some(stamp));
            queue.finish(item, &after(later, None));
            assert_eq!(queue.take(now).is_some(), runs_now);
            assert_eq!(queue.take(later), (!runs_now).then_some((item, Cause::Echo)));
        }
    }

    #[test]
    fn a_rest_delays_a_strangers_wake_without_losing_it() {
        let (mut queue, now, item) = (Queue::default(), Instant::now(), (0, 0));
        let later = now + Duration::from_secs(5);
        queue.wake(&item, None);
        queue.take(now).unwrap();
        queue.finish(item, &Next { rest_until: Some(later), ..after(now, None) });
        queue.wake(&item, None);
        assert_eq!([queue.take(now), queue.take(later)], [None, Some((item, Cause::Outside))]);
    }

    #[test]
    fn lanes_whose_items_never_finish_leave_room_for_another() {
        let (mut queue, now) = (Queue::default(), Instant::now());
        (0..20).for_each(|lane| (0..1000).for_each(|index| queue.wake(&(lane, index), None)));
        while queue.take(now).is_some() {}
        queue.wake(&(99, 0), None);
        assert_eq!(queue.take(now), Some(((99, 0), Cause::Outside)));
    }

    #[test]
    fn a_backlog_does_not_delay_another_lane() {
        let (mut queue, now) = (Queue::default(), Instant::now());
        (0..1000).for_each(|index| queue.wake(&(0, index), None));
        queue.wake(&(1, 0), None);
        assert_eq!([queue.take(now), queue.take(now)].map(|taken| taken.unwrap().0), [(0, 0), (1, 0)]);
    }

    #[test]
    fn under_endless_load_every_item_has_its_turn_within_a_bound() {
        for seed in 0..20 {
            let (mut rng, mut queue, now) = (fastrand::Rng::with_seed(seed), Queue::default(), Instant::now());
            let sizes = Vec::from_iter((0..rng.usize(1..90)).map(|_| rng.choice([1, 2, 30]).unwrap()));
            let items = sizes.iter().zip(0..).flat_map(|(size, lane)| (0..*size).map(move |index| (lane, index)));
            let mut last_turn: HashMap<_, _> =
                items.inspect(|item| queue.wake(item, None)).map(|item| (item, 0)).collect();
            let mut running = VecDeque::new();
            let bound = |item: &(u8, u32)| 2 * (sizes[usize::from(item.0)] as usize + 1) * sizes.len() + 4 * SLOTS;
            for step in 0..8000 {
                running.extend(std::iter::from_fn(|| queue.take(now)).map(|(item, _)| item));
                assert!(running.len() <= SLOTS, "seed {seed}");
                // Nearly the oldest ends, and is woken again at once.
                let item = running.remove(rng.usize(..running.len().min(2))).unwrap();
                queue.wake(&item, None);
                queue.finish(item, &after(now, None));
                assert!(step - last_turn.insert(item, step).unwrap() <= bound(&item), "seed {seed}: {item:?}");
            }
            assert!(last_turn.iter().all(|(item, step)| 8000 - step <= bound(item)), "seed {seed}");
        }
    }

    #[test]
    fn no_wake_is_lost_and_nothing_runs_twice_at_once() {
        for seed in 0..200 {
            let (mut rng, mut queue, mut now) = (fastrand::Rng::with_seed(seed), Queue::default(), Instant::now());
            let (mut running, mut owed) = (Vec::new(), HashSet::new());
            for step in 0..2000 {
                let winding_down = step >= 500;
                now += Duration::from_millis(rng.u64(..50));
                if !winding_down && rng.bool() {
                    let item = (rng.u8(..4), rng.u32(..20));
                    queue.wake(&item, rng.bool().then(|| rng.u8(1..3)));
                    owed.insert(item);
                }
                if let Some((item, _)) = rng.bool().then(|| queue.take(now)).flatten() {
                    assert!(!running.contains(&item), "seed {seed}");
                    assert!(owed.remove(&item), "seed {seed}: ran without a wake");
                    running.push(item);
                }
                if !running.is_empty() && rng.u8(..3) == 0 {
                    let item = running.swap_remove(rng.usize(..running.len()));
                    let timer = (!winding_down && rng.bool()).then(|| now + Duration::from_millis(rng.u64(..900)));
                    owed.extend(timer.map(|_| item));
                    queue.finish(item, &after(now + Duration::from_millis(rng.u64(..900)), timer));
                }
            }
            assert!(owed.is_empty() && queue.states.is_empty() && queue.lanes.is_empty(), "seed {seed}: {owed:?}");
        }
    }
}
