use std::collections::HashSet;

use super::{Priority::*, plugin_queue::BY_AGE, *};
use crate::daemon::requeue::Next;

impl Item for (u8, u32) {
    type Plugin = u8;
    type Stamp = u8;

    fn plugin(&self) -> u8 {
        self.0
    }
}

impl Queue<(u8, u32)> {
    fn next(&mut self, now: Instant) -> Option<((u8, u32), Cause)> {
        self.take(now).map(|(item, cause, _)| (item, cause))
    }

    fn end(&mut self, item: (u8, u32), next: &Next<u8>) {
        self.finish(item, next.on_echo, |wakes, priority| next.requeue(wakes, priority));
    }
}

fn after(on_echo: Instant, timer: Option<Instant>) -> Next<u8> {
    Next { echoes: HashSet::from([1]), on_echo, timer, throttled_until: None }
}

#[test]
fn an_echo_waits_out_the_backoff_and_a_strangers_change_does_not() {
    let (now, item) = (Instant::now(), (0, 0));
    let later = now + Duration::from_secs(5);
    for (stamp, runs_now) in [(1, false), (2, true)] {
        let mut queue = Queue::default();
        queue.wake(&item, None, Fresh, now);
        queue.next(now).unwrap();
        queue.wake(&item, Some(stamp), Fresh, now);
        queue.end(item, &after(later, None));
        assert_eq!(queue.next(now).is_some(), runs_now);
        assert_eq!(queue.next(later), (!runs_now).then_some((item, Cause::Echo)));
    }
}

#[test]
fn throttling_delays_a_strangers_wake_without_losing_it() {
    let (mut queue, now, item) = (Queue::default(), Instant::now(), (0, 0));
    let later = now + Duration::from_secs(5);
    queue.wake(&item, None, Fresh, now);
    queue.next(now).unwrap();
    queue.end(item, &Next { throttled_until: Some(later), ..after(now, None) });
    queue.wake(&item, None, Fresh, now);
    assert_eq!([queue.next(now), queue.next(later)], [None, Some((item, Cause::Change))]);
}

#[test]
fn plugins_whose_items_never_finish_leave_room_for_another() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..20).for_each(|plugin| (0..1000).for_each(|index| queue.wake(&(plugin, index), None, Fresh, now)));
    while queue.next(now).is_some() {}
    queue.wake(&(99, 0), None, Fresh, now);
    assert_eq!(queue.next(now), Some(((99, 0), Cause::Change)));
}

#[test]
fn any_number_of_plugins_that_wait_leave_a_slot_for_another() {
    let (mut queue, mut now) = (Queue::default(), Instant::now());
    (0..200).for_each(|plugin| (0..2).for_each(|index| queue.wake(&(plugin, index), None, Fresh, now)));
    assert_eq!(std::iter::from_fn(|| queue.next(now)).count(), SLOTS, "a start is still paced");
    queue.wake(&(200, 0), None, Fresh, now);
    let mut started = Vec::new();
    while let Some(later) = queue.next_timer() {
        now = later;
        started.extend(std::iter::from_fn(|| queue.next(now)).map(|(item, _)| item));
    }
    assert_eq!(started, Vec::from_iter((SLOTS as u8..=200).map(|plugin| (plugin, 0))));
}

#[test]
fn changes_that_are_spread_over_a_delay_show_busy_input_and_one_burst_does_not() {
    let cases: [(&[u64], Cause); 4] = [
        (&[], Cause::Change),
        (&[10, 20, 200], Cause::Change),
        (&[900, 950], Cause::Change),
        (&[100, 300, 500], Cause::BusyInput),
    ];
    for (changes, expected) in cases {
        let (mut queue, start, item) = (Queue::default(), Instant::now(), (0, 0));
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        queue.wake(&item, None, Fresh, start);
        queue.next(start).unwrap();
        queue.end(item, &Next { throttled_until: Some(at(1000)), ..after(start, None) });
        changes.iter().for_each(|milliseconds| queue.note_input(&item, at(*milliseconds)));
        assert_eq!(queue.next(at(1000)), Some((item, expected)), "{changes:?}");
    }
}

#[test]
fn a_backlog_does_not_delay_another_plugin() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..1000).for_each(|index| queue.wake(&(0, index), None, Fresh, now));
    queue.wake(&(1, 0), None, Fresh, now);
    assert_eq!([queue.next(now), queue.next(now)].map(|taken| taken.unwrap().0), [(0, 0), (1, 0)]);
}

#[test]
fn fresh_and_missed_changes_pass_a_backlog_and_so_does_their_echo() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..1000).for_each(|index| queue.wake(&(0, index), None, Routine, now));
    queue.wake(&(0, 1000), None, Missed, now);
    queue.wake(&(0, 999), None, Fresh, now);
    assert_eq!(queue.next(now), Some(((0, 999), Cause::Change)));
    queue.wake(&(0, 999), Some(1), Fresh, now);
    queue.end((0, 999), &after(now, None));
    assert_eq!([(); 4].map(|()| queue.next(now).unwrap().0.1), [999, 1000, 0, 1]);
}

#[test]
fn endless_fresh_changes_do_not_starve_a_backlog() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..100).for_each(|index| queue.wake(&(0, index), None, if index % 2 == 0 { Routine } else { Missed }, now));
    let mut served = HashSet::new();
    for _ in 0..100 * BY_AGE {
        (100..110).for_each(|index| queue.wake(&(0, index), None, Fresh, now));
        let (item, _) = queue.next(now).unwrap();
        served.insert(item);
        queue.end(item, &after(now, None));
    }
    assert_eq!(served.len(), 110);
}

#[test]
fn under_endless_load_every_item_runs_within_a_bound() {
    for seed in 0..20 {
        let (mut rng, mut queue, now) = (fastrand::Rng::with_seed(seed), Queue::default(), Instant::now());
        let sizes = Vec::from_iter((0..rng.usize(1..90)).map(|_| rng.choice([1, 2, 30]).unwrap()));
        let items = sizes.iter().zip(0..).flat_map(|(size, plugin)| (0..*size).map(move |index| (plugin, index)));
        let mut last_run: HashMap<_, _> =
            items.inspect(|item| queue.wake(item, None, Fresh, now)).map(|item| (item, 0)).collect();
        let mut running = VecDeque::new();
        let bound = |item: &(u8, u32)| 2 * (sizes[usize::from(item.0)] as usize + 1) * sizes.len() + 4 * SLOTS;
        for step in 0..8000 {
            running.extend(std::iter::from_fn(|| queue.next(now)).map(|(item, _)| item));
            assert!(running.len() <= SLOTS, "seed {seed}");
            // Nearly the oldest ends, and is woken again at once.
            let item = running.remove(rng.usize(..running.len().min(2))).unwrap();
            queue.wake(&item, None, Fresh, now);
            queue.end(item, &after(now, None));
            assert!(step - last_run.insert(item, step).unwrap() <= bound(&item), "seed {seed}: {item:?}");
        }
        assert!(last_run.iter().all(|(item, step)| 8000 - step <= bound(item)), "seed {seed}");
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
                queue.wake(&item, rng.bool().then(|| rng.u8(1..3)), rng.choice([Fresh, Missed, Routine]).unwrap(), now);
                owed.insert(item);
            }
            if let Some((item, _)) = rng.bool().then(|| queue.next(now)).flatten() {
                assert!(!running.contains(&item), "seed {seed}");
                assert!(owed.remove(&item), "seed {seed}: ran without a wake");
                running.push(item);
            }
            if !running.is_empty() && rng.u8(..3) == 0 {
                let item = running.swap_remove(rng.usize(..running.len()));
                let timer = (!winding_down && rng.bool()).then(|| now + Duration::from_millis(rng.u64(..900)));
                owed.extend(timer.map(|_| item));
                queue.end(item, &after(now + Duration::from_millis(rng.u64(..900)), timer));
            }
        }
        assert!(owed.is_empty() && queue.entries.is_empty() && queue.plugins.is_empty(), "seed {seed}: {owed:?}");
    }
}
