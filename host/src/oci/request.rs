//! One request to a registry, in a form that can be sent again after a challenge or a redirect.

use std::convert::Infallible;

use bytes::Bytes;
use http_body_util::StreamBody;
use hyper::body::Frame;
use reqwest::{
    Body, Client, Method, RequestBuilder, Url,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE},
};

use super::{Progress, layout::ACCEPTED};

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    /// A media type and a body.
    pub content: Option<(&'static str, Bytes)>,
    pub progress: Option<&'a Progress>,
}

impl Request<'_> {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, content: None, progress: None }
    }

    pub fn build(&self, http: &Client) -> RequestBuilder {
        let request = http.request(self.method.clone(), self.url.clone()).header(ACCEPT, ACCEPTED.join(", "));
        let Some((media_type, bytes)) = self.content.clone() else { return request };
        let (total, progress) = (bytes.len(), self.progress.cloned());
        let chunks = (0..total).step_by(CHUNK_BYTES).map(move |start| {
            progress.iter().for_each(|progress| progress(start, total));
            Ok::<_, Infallible>(Frame::data(bytes.slice(start..total.min(start + CHUNK_BYTES))))
        });
        let body = Body::wrap(StreamBody::new(futures::stream::iter(chunks)));
        request.header(CONTENT_TYPE, media_type).header(CONTENT_LENGTH, total).body(body)
    }
}
