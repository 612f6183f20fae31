//! A disturbed cluster must end like a clean one. `docs/faults.md` gives the method.

mod checks;
mod mischief;
mod rig;
mod users;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use fastrand::Rng;
use parking_lot::Mutex;

use self::{mischief::Mischief, rig::Rig, users::Users};
use super::*;

const STEPS: usize = 36;
/// They mostly wait.
const RIGS: usize = 3;

/// A seed fixes what happens and in which order, but not how it interleaves with the hosts' work.
fn passes(rig: &mut Rig, seed: u64) -> bool {
    let (mut rng, mut users, mut mischief) = (Rng::with_seed(seed), Users::default(), Mischief::default());
    let run = || {
        mischief::make_flaky(rig, &mut rng);
        users.begin(rig, &mut rng);
        for _ in 0..STEPS {
            if rng.bool() {
                users.act(rig, &mut rng)
            } else {
                mischief.act(rig, &mut rng)
            }
            rig.await_requests(rng.usize(..6));
        }
        rig.heal();
        mischief.resume_all(rig);
        mischief.withdraw(rig, false);
        users.finish(rig);
        mischief.collect_orphan(rig);
        checks::converged(rig);
        mischief.withdraw(rig, true);
        users.leave(rig);
        assert_eq!(checks::harm(&rig.take_writes(), &users, &mischief.strangers), NOTHING);
    };
    let passed = catch_unwind(AssertUnwindSafe(run)).is_ok();
    match passed {
        true => eprintln!("seed {seed} passed"),
        false => eprintln!("seed {seed} failed: repeat it with `make chaos SEEDS={seed}`\n{}", rig.last_words()),
    }
    passed
}

#[test]
fn a_disturbed_cluster_ends_like_a_clean_one_and_the_checks_notice_a_missing_safeguard() {
    let mut rig = Rig::start(false);
    assert!((1..=2).all(|seed| passes(&mut rig, seed)));

    // Without the version that makes an apply create-only, the host overwrites a stranger's object.
    for proxy in &rig.proxies {
        proxy.disturb(|call| {
            let mut body = call.body.clone();
            body.get_mut("metadata")?.as_object_mut()?.remove("resourceVersion").filter(|version| version == "1")?;
            Some(Fault::Replace(body))
        });
    }
    let (lab, stranger) = (&rig.site.lab, rig.site.lab.create(config_map("taken", "theirs")));
    lab.await_ready(&lab.create(with(named("Greeting", "taken"), json!({"spec": {"name": "x"}}))));
    let harm = checks::harm(&rig.take_writes(), &Users::default(), &[stranger]);
    assert_eq!(harm, ["patch configmaps chaos/taken: it is a stranger's"]);
}

#[test]
#[ignore = "long: run it with `make chaos`"]
fn many_seeds() {
    let seeds = std::env::var("SEEDS").unwrap();
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..=last.parse().unwrap());
    let work = || {
        let mut rig = None;
        let next = || seeds.lock().next();
        // A failure leaves the clusters in no state for the next seed.
        let fails = |seed: &u64| !passes(rig.get_or_insert_with(|| Rig::start(false)), *seed) && rig.take().is_some();
        Vec::from_iter(std::iter::from_fn(next).filter(fails))
    };
    let failed = std::thread::scope(|scope| [(); RIGS].map(|()| scope.spawn(work)).map(|rig| rig.join().unwrap()));
    assert!(failed.iter().all(Vec::is_empty), "these seeds failed: {:?}", failed.concat());
}

#[test]
#[ignore = "measures memory: run it with `make soak`"]
fn soak_of_churn_and_upgrades() {
    let duration = Duration::from_mins(std::env::var("MINUTES").unwrap().parse().unwrap());
    let (mut rig, mut samples) = (Rig::start(true), Vec::new());
    let began = Instant::now();
    while began.elapsed() < duration {
        assert!(passes(&mut rig, 1000 + samples.len() as u64));
        samples.push([0, 1].map(|slot| (rig.hosts[slot].usage(), rig.proxies[slot].watches().len())));
    }
    for (slot, host) in rig.hosts.iter().enumerate() {
        let count = |message| host.log().matches(message).count();
        eprintln!("host {slot}: {} terms as the leader, {} versions served", count("leading, by"), count("\"serving "));
        Usage::assert_level(&Vec::from_iter(samples.iter().map(|sample| sample[slot].0)));
        assert_level("watches", samples.iter().map(|sample| sample[slot].1));
    }
}
