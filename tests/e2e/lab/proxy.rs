//! Stands between a host and the real API server, on loopback, and makes things go wrong.

use std::{
    io,
    path::Path,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpListener, runtime::Runtime, sync::watch, task::AbortHandle};

use super::{Call, Cluster, Value, eventually, json, text};

static THREADS: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// What befalls one request. One that was held or delayed still reaches the server after the host has given it up.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Until the rule changes.
    Hold,
    Delay(Duration),
    /// The connection closes, and the server hears nothing.
    Drop,
    /// The connection stays open, and the server hears nothing.
    Silence,
    /// The server acts, and the connection closes.
    LoseReply,
    /// A reply that begins well and has no content.
    Empty,
    /// 429 has a `Retry-After` of one second. To a watch, 410 comes inside the stream.
    Answer(u16),
    /// The server gets this body instead.
    Replace(Value),
}

/// The state of a watch that is open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Open,
    /// Its events, and its end, wait until it is opened again.
    Held,
    Cut,
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Reply = Response<StreamBody<stream::BoxStream<'static, io::Result<Frame<Bytes>>>>>;

pub struct Proxy {
    shared: Arc<Shared>,
    origin: String,
    task: AbortHandle,
}

struct Shared {
    server: String,
    client: reqwest::Client,
    rule: Mutex<Rule>,
    rule_changed: watch::Sender<()>,
    arrived: Mutex<Vec<Call>>,
    answered: Mutex<Vec<Answered>>,
    watches: Mutex<Vec<(Call, watch::Sender<Flow>)>>,
}

/// A write that the server heard.
#[derive(Clone, Debug)]
pub struct Answered {
    pub call: Call,
    pub code: u16,
    pub reply: Value,
    pub sent: Instant,
    pub answered: Instant,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Self {
        let read = |name: &str| std::fs::read(cluster.folder.join(name)).unwrap();
        let kubeconfig: Value = serde_json::from_slice(&read("kubeconfig")).unwrap();
        let roots = reqwest::Certificate::from_pem_bundle(&read("ca.crt")).unwrap();
        let shared = Arc::new(Shared {
            server: text(&kubeconfig["clusters"][0]["cluster"]["server"]).to_owned(),
            client: peapod_host::egress::client_builder(roots).no_proxy().build().unwrap(),
            rule: Mutex::new(Box::new(|_| None)),
            rule_changed: watch::Sender::new(()),
            arrived: Mutex::default(),
            answered: Mutex::default(),
            watches: Mutex::default(),
        });
        let listener = THREADS.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        Self { task: THREADS.spawn(shared.clone().accept(listener)).abort_handle(), shared, origin }
    }

    /// Makes a kubeconfig lead here.
    pub fn intercept(&self, kubeconfig: &Path) {
        let direct = std::fs::read_to_string(kubeconfig).unwrap();
        std::fs::write(kubeconfig, direct.replace(&self.shared.server, &self.origin)).unwrap();
    }

    /// Replaces the rule, and lets go of what the last one held.
    pub fn disturb(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        let mut current = self.shared.rule.lock();
        *current = Box::new(rule);
        self.shared.rule_changed.send_replace(());
    }

    /// Disturbs the next request of this verb and resource, which `act` causes, and returns when it has arrived.
    #[track_caller]
    pub fn catch(&self, request: &'static str, fault: Fault, act: impl FnOnce()) {
        let fault = Arc::new(Mutex::new(Some(fault)));
        let pending = fault.clone();
        self.disturb(move |call| pending.lock().take_if(|_| call.is(request)));
        act();
        eventually(&format!("the host tries to {request}"), || fault.lock().is_none());
    }

    /// Acts on the watches that are open now.
    pub fn steer(&self, flow: Flow, mut chosen: impl FnMut(&Call) -> bool) {
        let watches = self.shared.watches.lock();
        for (_, state) in watches.iter().filter(|(call, state)| chosen(call) && *state.borrow() != Flow::Cut) {
            state.send_replace(flow);
        }
    }

    pub fn heal(&self) {
        self.disturb(|_| None);
        self.steer(Flow::Open, |_| true);
    }

    /// The watches that the host has not closed.
    pub fn watches(&self) -> Vec<Call> {
        let mut watches = self.shared.watches.lock();
        watches.retain(|(_, state)| !state.is_closed());
        watches.iter().map(|(call, _)| call.clone()).collect()
    }

    pub fn count(&self, chosen: impl Fn(&Call) -> bool) -> usize {
        self.shared.arrived.lock().iter().filter(|call| chosen(call)).count()
    }

    pub fn calls(&self, chosen: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.shared.arrived.lock().iter().filter(|call| chosen(call)).cloned().collect()
    }

    pub fn writes(&self) -> Vec<Answered> {
        self.shared.answered.lock().clone()
    }

    pub fn forget(&self) {
        self.shared.arrived.lock().clear();
        self.shared.answered.lock().clear();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let (shared, _) = (self.clone(), stream.set_nodelay(true));
            let service = service_fn(move |request| shared.clone().answer(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> io::Result<Reply> {
        let (head, body) = request.into_parts();
        let mut request = Request::from_parts(head, body.collect().await.map_err(io::Error::other)?.to_bytes());
        let call = Call::of(&request);
        let (fault, mut rule_changed) = {
            let mut rule = self.rule.lock();
            (rule(&call), self.rule_changed.subscribe())
        };
        self.arrived.lock().push(call.clone());
        match &fault {
            Some(Fault::Drop) => return Err(io::Error::other("dropped")),
            Some(Fault::Silence) => return std::future::pending().await,
            Some(Fault::Empty) => return Ok(whole(200, "")),
            Some(Fault::Answer(code)) => return Ok(refusal(&call, *code)),
            Some(Fault::Replace(body)) => *request.body_mut() = body.to_string().into(),
            _ => {}
        }
        let forward = async move {
            match fault {
                Some(Fault::Hold) => drop(rule_changed.changed().await),
                Some(Fault::Delay(delay)) => tokio::time::sleep(delay).await,
                _ => {}
            }
            let reply = self.forward(call, request).await.map_err(io::Error::other)?;
            if matches!(fault, Some(Fault::LoseReply)) { Err(io::Error::other("lost")) } else { Ok(reply) }
        };
        tokio::spawn(forward).await?
    }

    async fn forward(&self, call: Call, request: Request<Bytes>) -> reqwest::Result<Reply> {
        let ((mut head, body), sent) = (request.into_parts(), Instant::now());
        [header::HOST, header::CONTENT_LENGTH].iter().for_each(|name| drop(head.headers.remove(name)));
        let request = self.client.request(head.method, format!("{}{}", self.server, head.uri));
        let upstream = request.headers(head.headers).body(body).send().await?;
        let (code, headers) = (upstream.status().as_u16(), upstream.headers().clone());
        if call.verb == "watch" && code == 200 {
            return Ok(self.relay(call, upstream));
        }
        let body = upstream.bytes().await?;
        if call.is_write() {
            let reply = serde_json::from_slice(&body).unwrap_or_default();
            self.answered.lock().push(Answered { call, code, reply, sent, answered: Instant::now() });
        }
        let mut reply = whole(code, body);
        *reply.headers_mut() = headers;
        Ok(reply)
    }

    fn relay(&self, call: Call, upstream: reqwest::Response) -> Reply {
        let (steering, flow) = watch::channel(Flow::Open);
        self.watches.lock().push((call, steering));
        let chunks = stream::try_unfold((upstream, flow), |(mut upstream, mut flow)| async {
            let chunk = tokio::select! {
                chunk = upstream.chunk() => chunk.map_err(io::Error::other),
                () = async { drop(flow.wait_for(|flow| *flow == Flow::Cut).await) } => Ok(None),
            };
            if !flow.wait_for(|flow| *flow != Flow::Held).await.is_ok_and(|flow| *flow == Flow::Open) {
                return Err(io::Error::other("cut"));
            }
            Ok(chunk?.map(|chunk| (Frame::data(chunk), (upstream, flow))))
        });
        Response::new(StreamBody::new(chunks.boxed()))
    }
}

fn whole(code: u16, body: impl Into<Bytes>) -> Reply {
    Response::builder()
        .status(code)
        .body(StreamBody::new(stream::iter([Ok(Frame::data(body.into()))]).boxed()))
        .unwrap()
}

/// In the server's own forms.
fn refusal(call: &Call, code: u16) -> Reply {
    let status = json!({"kind": "Status", "status": "Failure", "code": code, "message": format!("injected {code}")});
    let mut reply = match code {
        410 if call.verb == "watch" => whole(200, format!("{}\n", json!({"type": "ERROR", "object": status}))),
        429 => whole(code, "Too many requests, please try again later.\n"),
        _ => whole(code, status.to_string()),
    };
    reply.headers_mut().extend((code == 429).then(|| (header::RETRY_AFTER, 1.into())));
    reply
}
