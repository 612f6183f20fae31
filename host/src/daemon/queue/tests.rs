use super::{Urgency::*, *};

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
        queue.wake(&item, None, Fresh);
        queue.take(now).unwrap();
        queue.wake(&item, Some(stamp), Fresh);
        queue.finish(item, &after(later, None));
        assert_eq!(queue.take(now).is_some(), runs_now);
        assert_eq!(queue.take(later), (!runs_now).then_some((item, Cause::Echo)));
    }
}

#[test]
fn a_rest_delays_a_strangers_wake_without_losing_it() {
    let (mut queue, now, item) = (Queue::default(), Instant::now(), (0, 0));
    let later = now + Duration::from_secs(5);
    queue.wake(&item, None, Fresh);
    queue.take(now).unwrap();
    queue.finish(item, &Next { rest_until: Some(later), ..after(now, None) });
    queue.wake(&item, None, Fresh);
    assert_eq!([queue.take(now), queue.take(later)], [None, Some((item, Cause::Outside))]);
}

#[test]
fn lanes_whose_items_never_finish_leave_room_for_another() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..20).for_each(|lane| (0..1000).for_each(|index| queue.wake(&(lane, index), None, Fresh)));
    while queue.take(now).is_some() {}
    queue.wake(&(99, 0), None, Fresh);
    assert_eq!(queue.take(now), Some(((99, 0), Cause::Outside)));
}

#[test]
fn a_backlog_does_not_delay_another_lane() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..1000).for_each(|index| queue.wake(&(0, index), None, Fresh));
    queue.wake(&(1, 0), None, Fresh);
    assert_eq!([queue.take(now), queue.take(now)].map(|taken| taken.unwrap().0), [(0, 0), (1, 0)]);
}

#[test]
fn fresh_and_missed_changes_pass_a_backlog_and_so_does_their_echo() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..1000).for_each(|index| queue.wake(&(0, index), None, Routine));
    queue.wake(&(0, 1000), None, Missed);
    queue.wake(&(0, 999), None, Fresh);
    assert_eq!(queue.take(now), Some(((0, 999), Cause::Outside)));
    queue.wake(&(0, 999), Some(1), Fresh);
    queue.finish((0, 999), &after(now, None));
    assert_eq!([(); 4].map(|()| queue.take(now).unwrap().0.1), [999, 1000, 0, 1]);
}

#[test]
fn endless_fresh_changes_do_not_starve_a_backlog() {
    let (mut queue, now) = (Queue::default(), Instant::now());
    (0..100).for_each(|index| queue.wake(&(0, index), None, if index % 2 == 0 { Routine } else { Missed }));
    let mut served = HashSet::new();
    for _ in 0..100 * BY_AGE {
        (100..110).for_each(|index| queue.wake(&(0, index), None, Fresh));
        let (item, _) = queue.take(now).unwrap();
        served.insert(item);
        queue.finish(item, &after(now, None));
    }
    assert_eq!(served.len(), 110);
}

#[test]
fn under_endless_load_every_item_has_its_turn_within_a_bound() {
    for seed in 0..20 {
        let (mut rng, mut queue, now) = (fastrand::Rng::with_seed(seed), Queue::default(), Instant::now());
        let sizes = Vec::from_iter((0..rng.usize(1..90)).map(|_| rng.choice([1, 2, 30]).unwrap()));
        let items = sizes.iter().zip(0..).flat_map(|(size, lane)| (0..*size).map(move |index| (lane, index)));
        let mut last_turn: HashMap<_, _> =
            items.inspect(|item| queue.wake(item, None, Fresh)).map(|item| (item, 0)).collect();
        let mut running = VecDeque::new();
        let bound = |item: &(u8, u32)| 2 * (sizes[usize::from(item.0)] as usize + 1) * sizes.len() + 4 * SLOTS;
        for step in 0..8000 {
            running.extend(std::iter::from_fn(|| queue.take(now)).map(|(item, _)| item));
            assert!(running.len() <= SLOTS, "seed {seed}");
            // Nearly the oldest ends, and is woken again at once.
            let item = running.remove(rng.usize(..running.len().min(2))).unwrap();
            queue.wake(&item, None, Fresh);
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
                queue.wake(&item, rng.bool().then(|| rng.u8(1..3)), rng.choice([Fresh, Missed, Routine]).unwrap());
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
