//! Uploads an artifact.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::OciDistributionError as Error,
    secrets::RegistryAuth,
};
use reqwest::{StatusCode, header::HeaderValue};

use super::{
    Digest, Progress,
    credentials::Login,
    layout::MANIFEST,
    remote::Remote,
    retry::{Passing, retrying},
};
use crate::egress::AGENT;

const CHUNK_BYTES: usize = 64 << 10;
const PEM_END: &str = "-----END CERTIFICATE-----";

pub async fn push(remote: &Remote, blobs: [Bytes; 2], manifest: String, progress: &Progress) -> Result<()> {
    let image = &remote.image;
    let reference = Reference::with_tag(remote.host().into(), image.repository.clone(), image.tag_or_latest().into());
    retrying(|| async {
        let mut missing = Vec::new();
        for blob in &blobs {
            // After a refused upload, this is also how the registry's `Retry-After` is learnt.
            let digest = Digest::of(blob).to_string();
            if !remote.exists(&format!("blobs/{digest}")).await? {
                missing.push((digest, blob.clone()));
            }
        }
        let client = log_in(remote, &reference).await?;
        for (digest, blob) in missing {
            let (total, progress) = (blob.len(), progress.clone());
            let chunks = (0..total).step_by(CHUNK_BYTES).map(move |start| {
                progress(start, total);
                Ok(blob.slice(start..total.min(start + CHUNK_BYTES)))
            });
            let pushed =
                client.push_blob_stream(&reference, futures::stream::iter(chunks), &digest, Some(total as u64));
            pushed.await.map_err(|error| explain(remote, error))?;
        }
        let pushed = client.push_manifest_raw(&reference, manifest.clone(), HeaderValue::from_static(MANIFEST));
        pushed.await.map(drop).map_err(|error| explain(remote, error))
    })
    .await
}

/// A new client each time, because one keeps the first credentials that it is given.
async fn log_in(remote: &Remote, reference: &Reference) -> Result<Client> {
    // The library takes one certificate at a time.
    let blocks = remote
        .routes
        .authorities
        .iter()
        .flat_map(|bundle| bundle.split_inclusive(PEM_END))
        .filter(|block| block.ends_with(PEM_END));
    let authority = |pem: &str| Certificate { encoding: CertificateEncoding::Pem, data: pem.into() };
    let client = Client::try_from(ClientConfig {
        protocol: if remote.is_plain() { ClientProtocol::Http } else { ClientProtocol::Https },
        extra_root_certificates: blocks.map(authority).collect(),
        use_monolithic_push: true,
        user_agent: AGENT,
        ..ClientConfig::default()
    })?;
    let auth = match remote.credentials.login(&remote.image.registry).await? {
        // Those registries that give out refresh tokens also take them as this user's password.
        Some(Login { user, password }) if user == Login::TOKEN_USER => {
            RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), password)
        }
        Some(Login { user, password }) => RegistryAuth::Basic(user, password),
        None => RegistryAuth::Anonymous,
    };
    let token = client.auth(reference, &auth, RegistryOperation::Push).await.map_err(|error| explain(remote, error))?;
    // The library would panic on it.
    ensure!(token.is_none_or(|token| HeaderValue::try_from(token).is_ok()), "the registry's token is malformed");
    Ok(client)
}

fn explain(remote: &Remote, error: Error) -> anyhow::Error {
    let refusal = |code: u16, body: &str| {
        remote.refusal(StatusCode::from_u16(code).unwrap_or_default(), body.as_bytes(), Duration::ZERO)
    };
    match error {
        Error::ServerError { code, message, .. } => refusal(code, &message),
        Error::AuthenticationFailure(body) => refusal(401, &body),
        Error::UnauthorizedError { .. } => refusal(401, ""),
        Error::RequestError(error) => Passing::unanswered(&remote.image.registry, error),
        other => anyhow!("{other}"),
    }
}
