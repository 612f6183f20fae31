use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::{task::JoinHandle, time::Instant};

use crate::{
    client::{
        Api, Client,
        scripted::{self, Pending, Script},
    },
    cluster::Election,
};

const SECOND: Duration = Duration::from_secs(1);

fn lease(holder: &str, version: u64) -> Value {
    let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15});
    json!({"metadata": {"name": "l", "resourceVersion": version.to_string()}, "spec": spec})
}

/// Stores a write, and returns what is then stored.
fn accept(write: Pending) -> Value {
    let mut stored = write.body.clone();
    stored["metadata"]["resourceVersion"] = "100".into();
    write.reply(200, stored.clone());
    stored
}

/// The task ends when the term does.
fn candidate() -> (Client, Script, Arc<Election>, JoinHandle<()>) {
    let (client, server) = scripted::start();
    let election = Arc::new(Election::new(client.clone(), "n", "l", 15 * SECOND));
    let running = election.clone();
    let task = tokio::spawn(async move {
        running.win().await;
        running.hold().await;
    });
    (client, server, election, task)
}

async fn win_at_once(server: &mut Script) -> Value {
    server.expect("GET").await.reply(404, json!({}));
    accept(server.expect("POST").await)
}

#[tokio::test(start_paused = true)]
async fn a_standby_takes_over_thirteen_seconds_after_the_last_renewal_that_it_saw() {
    let (_, mut server, election, _task) = candidate();
    for version in 1..=30 {
        server.expect("GET").await.reply(200, lease("other", version));
    }
    let last_renewal = Instant::now();
    let write = loop {
        match server.expect("").await {
            read if read.line.starts_with("GET") => read.reply(200, lease("other", 30)),
            write => break write,
        }
    };
    assert_eq!((last_renewal.elapsed().as_secs(), election.term.is_running()), (13, false));
    assert_eq!(accept(write)["spec"]["holderIdentity"], election.identity);
    server.expect("GET").await;
    assert!(election.term.is_running());
}

#[tokio::test(start_paused = true)]
async fn a_candidate_that_loses_the_race_does_not_lead() {
    let (_, mut server, election, _task) = candidate();
    server.expect("GET").await.reply(200, lease("", 1));
    let write = server.expect("PUT").await;
    assert_eq!(write.body["metadata"]["resourceVersion"], "1");
    write.reply(409, json!({"reason": "Conflict", "message": "changed"}));
    server.expect("GET").await.reply(200, lease("other", 2));
    server.expect("GET").await;
    assert!(!election.term.is_running());
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_cannot_renew_stops_ten_seconds_after_its_last_renewal_was_sent() {
    let (client, mut server, election, task) = candidate();
    let stored = win_at_once(&mut server).await;
    server.expect("GET").await.reply(200, stored);
    let slow = server.expect("PUT").await;
    let sent = Instant::now();
    tokio::time::sleep(3 * SECOND).await;
    accept(slow);
    task.await.unwrap();
    assert_eq!(sent.elapsed().as_secs(), 10);

    while server.within(Duration::ZERO).await.is_some() {}
    assert!(client.within(&election.term).get(&election.lease).await.is_err());
    assert!(server.within(60 * SECOND).await.is_none(), "nothing is sent outside the term");
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_finds_another_holder_stops_at_once() {
    let (_, mut server, _, task) = candidate();
    win_at_once(&mut server).await;
    server.expect("GET").await.reply(200, lease("other", 101));
    let told = Instant::now();
    task.await.unwrap();
    assert_eq!(told.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_steps_down_vacates_the_lease_even_if_its_last_renewal_lands_meanwhile() {
    let (_, mut server, election, task) = candidate();
    let stored = win_at_once(&mut server).await;
    let _renewal = server.expect("GET").await;
    task.abort();
    let script = async {
        server.expect("GET").await.reply(200, stored.clone());
        server.expect("PUT").await.reply(409, json!({"reason": "Conflict", "message": "changed"}));
        server.expect("GET").await.reply(200, stored.clone());
        accept(server.expect("PUT").await)
    };
    let (result, vacated) = tokio::join!(election.step_down(), script);
    assert!(result.is_ok() && !election.term.is_running());
    assert_eq!(vacated["spec"]["holderIdentity"], Value::Null);
}
