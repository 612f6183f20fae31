//! Uploads an artifact: each blob that the registry lacks in one piece, and then the manifest.

use anyhow::{Context, Result};
use bytes::Bytes;
use reqwest::Method;

use super::{Digest, Progress, layout::MANIFEST, remote::Remote, request::Request, retry::retrying};

const BLOB: &str = "application/octet-stream";

pub async fn push(remote: &Remote, blobs: [Bytes; 2], manifest: Bytes, progress: &Progress) -> Result<()> {
    let absent = || format!("{} has no such repository: check the name, or create it", remote.image.registry);
    retrying(|| async {
        for blob in &blobs {
            let digest = Digest::of(blob);
            if remote.request(Request::new(Method::HEAD, remote.url(&format!("blobs/{digest}"))?)).await?.is_some() {
                continue;
            }
            let begin = Request {
                content: Some((BLOB, Bytes::new())),
                ..Request::new(Method::POST, remote.url("blobs/uploads/")?)
            };
            let begun = remote.request(begin).await?.with_context(absent)?;
            let mut place = remote.location(&begun)?.context("the registry does not say where to upload")?;
            place.query_pairs_mut().append_pair("digest", &digest.to_string());
            let content = Some((BLOB, blob.clone()));
            remote
                .request(Request { content, progress: Some(progress), ..Request::new(Method::PUT, place) })
                .await?
                .with_context(absent)?;
        }
        let place = remote.url(&format!("manifests/{}", remote.image.tag_or_latest()))?;
        let store = Request { content: Some((MANIFEST, manifest.clone())), ..Request::new(Method::PUT, place) };
        remote.request(store).await?.map(drop).with_context(absent)
    })
    .await
}
