//! An API server whose every answer a test gives. It has no socket, so it runs on a paused clock.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use http_body_util::StreamBody;
use hyper::body::Frame;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{kubeconfig::Origin, login::Login, transport::Client};

pub const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Script(mpsc::UnboundedReceiver<Pending>);

/// A request that waits for its answer. Dropping it breaks the connection.
pub struct Pending {
    /// The method and the URL.
    pub line: String,
    pub body: Value,
    answer: oneshot::Sender<(u16, mpsc::UnboundedReceiver<Bytes>)>,
}

/// The body of an answer. Dropping it ends that.
pub struct Stream(mpsc::UnboundedSender<Bytes>);

pub fn start() -> (Client, Script) {
    let (requests, script) = mpsc::unbounded_channel();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let requests = requests.clone();
        async move {
            let line = format!("{} {}", request.method(), request.uri());
            let body = serde_json::from_slice(&request.into_body().collect_bytes().await.unwrap()).unwrap_or_default();
            let (answer, answered) = oneshot::channel();
            let _ = requests.send(Pending { line, body, answer });
            let (code, mut chunks) = answered.await?;
            let frame = |chunk| Ok::<_, Infallible>(Frame::data(chunk));
            let frames = futures::stream::poll_fn(move |context| chunks.poll_recv(context).map(|it| it.map(frame)));
            Ok::<_, oneshot::error::RecvError>(
                http::Response::builder().status(code).body(StreamBody::new(frames)).unwrap(),
            )
        }
    });
    let config = kube::Config::new("http://scripted.invalid".parse().unwrap());
    (Client::new(Login::new(kube::Client::new(service, "default"), config, Origin::Pod), TIMEOUT), Script(script))
}

impl Script {
    /// The next request, whose line must contain `expected`. The clock moves on until it comes.
    pub async fn expect(&mut self, expected: &str) -> Pending {
        let request = self.within(Duration::from_secs(3600)).await.unwrap_or_else(|| panic!("no request {expected}"));
        assert!(request.line.contains(expected), "expected {expected}, not {}", request.line);
        request
    }

    pub async fn within(&mut self, time: Duration) -> Option<Pending> {
        timeout(time, self.0.recv()).await.ok()?
    }
}

impl Pending {
    pub fn reply(self, code: u16, body: Value) {
        let _ = self.open(code).0.send(body.to_string().into());
    }

    pub fn watch(self) -> Stream {
        self.open(200)
    }

    fn open(self, code: u16) -> Stream {
        let (stream, chunks) = mpsc::unbounded_channel();
        let _ = self.answer.send((code, chunks));
        Stream(stream)
    }
}

impl Stream {
    pub fn send(&self, event: &str, object: Value) {
        self.0.send(format!("{}\n", json!({"type": event, "object": object})).into()).unwrap();
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}
