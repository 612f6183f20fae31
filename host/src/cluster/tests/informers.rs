use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};

use crate::{
    client::{
        Api,
        scripted::{self, Script, Stream, TIMEOUT},
    },
    cluster::{
        Cache, Events, Feeds, Filter, Informers, Listener, Scope, View,
        informer::{Informer, Source},
    },
    memory::Shares,
    model::{Delta, Kind, Manifest, Object, Reason, Resource, Selector, Version},
};

const MOMENT: Duration = Duration::from_millis(1);

fn kind() -> Kind {
    Kind::new("x.test/v1", "Thing")
}

fn thing(name: &str, version: u32) -> Value {
    json!({"metadata": {"name": name, "namespace": "n", "uid": name, "resourceVersion": version.to_string()}})
}

fn list(version: u32, items: &[Value]) -> Value {
    json!({"metadata": {"resourceVersion": version.to_string()}, "items": items})
}

async fn discovery(server: &mut Script) {
    let resource = json!({"name": "things", "kind": "Thing", "namespaced": true, "verbs": ["list"]});
    let request = server.expect("GET /apis/x.test/v1").await;
    assert!(!request.line.contains("things"), "{}", request.line);
    request.reply(200, json!({"resources": [resource]}));
}

/// Answers a list, and returns the watch that follows it.
async fn sync(server: &mut Script, version: u32, items: &[Value]) -> Stream {
    discovery(server).await;
    server.expect("limit=250").await.reply(200, list(version, items));
    server.expect(&format!("resourceVersion={version}&")).await.watch()
}

struct Rig {
    server: Script,
    cache: Arc<Cache>,
    view: View,
    events: Events,
}

impl Rig {
    fn new() -> Self {
        let (client, server) = scripted::start();
        let (cache, events) = Cache::start(client.clone(), usize::MAX, Shares::UNLIMITED);
        let view = View::of(Informers::new(&cache, Scope::of_user(client, None)));
        view.informers.watch(&kind(), Filter::Everything).unwrap();
        Self { server, cache, view, events }
    }

    /// With `a` and `b` listed at version 10.
    async fn synced() -> (Self, Stream) {
        let mut rig = Self::new();
        let watch = sync(&mut rig.server, 10, &[thing("a", 1), thing("b", 2)]).await;
        assert_eq!(rig.heard().await, ["a@1", "b@2"]);
        (rig, watch)
    }

    async fn heard(&mut self) -> Vec<String> {
        sleep(MOMENT).await;
        let describe = |delta: &Delta| match &delta.after {
            Some(after) => format!("{}@{}", after.key.name, after.version.0),
            None => format!("{} gone", delta.before.as_ref().unwrap().key.name),
        };
        let mut heard = Vec::new();
        while let Ok(event) = self.events.try_recv() {
            heard.extend(event.deltas.iter().map(describe));
            heard.extend(event.availability_changed.then(|| "availability".to_owned()));
        }
        heard
    }

    /// `None` if a reader would have to wait.
    fn count(&self) -> Option<Result<usize, Reason>> {
        let listed = self.view.list(&kind()).now_or_never()?;
        Some(listed.map(|listed| listed.map_or(0, |(_, keys)| keys.len())).map_err(|fault| fault.reason))
    }
}

/// Looks each object up the moment that it hears of it, as the quickest reconcile would.
#[derive(Default)]
struct Eager {
    view: OnceLock<Feeds>,
    found: Mutex<Vec<bool>>,
}

impl Listener for Eager {
    fn changed(&self, kind: &Kind, _: Filter, delta: &Delta) {
        let target = self.view.get().unwrap().target(kind, &delta.objects().next().unwrap().key).now_or_never();
        self.found.lock().push(matches!(target, Some(Ok(Some(_)))));
    }

    fn availability_changed(&self, _: &Kind) {}
}

#[tokio::test(start_paused = true)]
async fn the_objects_of_a_kind_that_becomes_served_are_announced_only_once_they_can_be_read() {
    let ((client, mut server), eager) = (scripted::start(), Arc::new(Eager::default()));
    let cache = Cache::new(client.clone(), eager.clone());
    eager.view.get_or_init(|| Feeds::new(&cache, Scope::of_user(client, None))).peek(&kind());
    server.expect("GET /apis/x.test/v1").await.reply(404, json!({}));
    let things = Vec::from_iter((0..600).map(|index| thing(&format!("t{index}"), 1)));
    let _watch = sync(&mut server, 10, &things).await;
    sleep(MOMENT).await;
    assert_eq!(*eager.found.lock(), [true; 600]);
}

#[tokio::test(start_paused = true)]
async fn what_the_host_wrote_before_a_kind_was_served_is_announced_again_when_it_is() {
    let mut rig = Rig::new();
    rig.server.expect("GET /apis/x.test/v1").await.reply(404, json!({}));
    discovery(&mut rig.server).await;
    let listing = rig.server.expect("limit=250").await;
    rig.view.learn(&kind(), &Object::parse(&kind(), &thing("own", 11).to_string()).unwrap().into(), true);
    listing.reply(500, json!({}));
    rig.heard().await;
    let _watch = sync(&mut rig.server, 11, &[thing("a", 1), thing("own", 11)]).await;
    assert_eq!(rig.heard().await, ["a@1", "own@11", "availability"]);
}

#[tokio::test(start_paused = true)]
async fn a_list_shows_nothing_until_its_last_page_and_starts_over_if_it_expires() {
    let mut rig = Rig::new();
    let first_page = json!({"metadata": {"resourceVersion": "10", "continue": "more"}, "items": [thing("a", 1)]});
    discovery(&mut rig.server).await;
    rig.server.expect("limit=250").await.reply(200, first_page);
    let second = rig.server.expect("continue=more").await;
    assert_eq!((rig.heard().await.len(), rig.count()), (0, None));
    second.reply(410, json!({"reason": "Expired", "message": "too old"}));
    let _watch = sync(&mut rig.server, 20, &[thing("b", 15)]).await;
    assert_eq!(rig.heard().await, ["b@15"]);
}

#[tokio::test(start_paused = true)]
async fn an_expired_watch_is_listed_again_and_only_the_differences_are_announced() {
    let (mut rig, watch) = Rig::synced().await;
    watch.send("ERROR", json!({"code": 410, "reason": "Expired", "message": "too old"}));
    assert_eq!((rig.heard().await.len(), rig.count()), (0, Some(Ok(2))));
    let _watch = sync(&mut rig.server, 20, &[thing("a", 1), thing("c", 15)]).await;
    assert_eq!(rig.heard().await, ["b gone", "c@15"]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_ends_on_time_is_renewed_from_its_bookmark_with_no_list() {
    let (mut rig, watch) = Rig::synced().await;
    watch.send("BOOKMARK", json!({"metadata": {"resourceVersion": "50"}}));
    sleep(2 * TIMEOUT).await;
    drop(watch);
    rig.server.expect("watch=true&allowWatchBookmarks=true&resourceVersion=50&").await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_is_cut_is_resumed_unless_etcd_has_gone_back() {
    let (mut rig, watch) = Rig::synced().await;
    watch.send("MODIFIED", thing("a", 30));
    drop(watch);
    rig.server.expect("limit=1&").await.reply(200, list(35, &[]));
    drop(rig.server.expect("resourceVersion=30&").await.watch());
    assert_eq!(rig.heard().await, ["a@30"]);

    rig.server.expect("limit=1&").await.reply(200, list(12, &[]));
    let _watch = sync(&mut rig.server, 12, &[thing("a", 1), thing("b", 2)]).await;
    assert_eq!(rig.heard().await, ["a@1"]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_is_listed_again_and_sooner_if_it_owes_the_hosts_own_write() {
    for (has_written, limit) in [(false, 3 * TIMEOUT), (true, 3 * TIMEOUT / 2)] {
        let ((mut rig, watch), start) = (Rig::synced().await, Instant::now());
        if has_written {
            rig.view.learn(&kind(), &Object::parse(&kind(), &thing("a", 11).to_string()).unwrap().into(), true);
        }
        discovery(&mut rig.server).await;
        assert!((TIMEOUT..limit + Duration::from_secs(1)).contains(&start.elapsed()), "{:?}", start.elapsed());
        assert!(watch.is_closed());
    }
}

#[tokio::test(start_paused = true)]
async fn readers_wait_for_a_list_that_began_after_it_was_demanded() {
    let (mut rig, _watch) = Rig::synced().await;
    rig.cache.relist();
    assert_eq!(rig.count(), None);
    discovery(&mut rig.server).await;
    let early = rig.server.expect("limit=250").await;
    early.reply(200, list(10, &[thing("a", 1), thing("b", 2)]));
    rig.cache.relist();
    assert_eq!((rig.heard().await.len(), rig.count()), (0, None));
    let _watch = sync(&mut rig.server, 20, &[thing("a", 1)]).await;
    assert_eq!((rig.heard().await, rig.count()), (vec!["b gone".to_owned()], Some(Ok(1))));
}

#[tokio::test(start_paused = true)]
async fn a_list_that_ends_just_as_a_new_one_is_demanded_does_not_count() {
    let source = Source { kind: kind(), namespace: None, selector: Selector::default(), metadata_only: false };
    let informer = Informer::new(source, mpsc::unbounded_channel().0);
    let finish = |start| informer.listed(start, Resource::guess(&kind()).into(), Vec::new(), Version::default());
    let early = informer.start_list();
    informer.relist();
    finish(early);
    assert!(informer.resource().now_or_never().is_none());
    finish(informer.start_list());
    assert!(informer.resource().now_or_never().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_store_outlasts_an_outage_but_not_a_refusal_and_empties_with_its_kind() {
    let cases: [(u16, &[&str], _); 3] = [
        (500, &[], Ok(2)),
        (403, &["availability"], Err(Reason::Forbidden)),
        (404, &["a gone", "b gone", "availability"], Ok(0)),
    ];
    for (code, heard, count) in cases {
        let (mut rig, watch) = Rig::synced().await;
        watch.send("ERROR", json!({"code": code, "message": "no"}));
        assert_eq!(rig.heard().await, heard);
        assert_eq!(rig.count(), Some(count));
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugin_gets_all_its_watches_or_none_and_pays_only_for_new_ones() {
    let (client, _server) = scripted::start();
    let (cache, _events) = Cache::start(client.clone(), 3, Shares::UNLIMITED);
    let controller = json!({"name": "c", "for": {"apiVersion": "v1", "kind": "Pod"}});
    let manifest = Manifest::parse(&json!({"name": "p", "version": "1", "controllers": [controller]}).to_string());
    let open = |namespaces: &[&str]| {
        let namespaces = namespaces.iter().map(|name| Arc::from(*name)).collect();
        let informers = Informers::new(&cache, Scope { namespaces, ..Scope::of_user(client.clone(), None) });
        informers.watch_declared(manifest.as_ref().unwrap(), None).map(|()| informers).map_err(|fault| fault.reason)
    };
    let first = open(&["a", "b"]).unwrap();
    assert_eq!(open(&["c", "d"]).err(), Some(Reason::LimitExceeded));
    assert!(open(&["a", "b", "c"]).is_ok());
    drop(first);
    assert!(open(&["c", "d", "e"]).is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_watch_ends_with_its_last_user() {
    let (rig, watch) = Rig::synced().await;
    drop(rig.view);
    sleep(MOMENT).await;
    assert!(watch.is_closed());
}
