//! Checks signatures that cosign made with a key, in both of its formats. No transparency log is consulted.

use std::{error::Error, fmt, str::FromStr};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use serde_json::Value;

use super::{
    Digest,
    layout::{Listing, MAX_DOCUMENT_BYTES},
    remote::Remote,
    retry::Passing,
};

/// What comes before the point in the DER of every P-256 public key.
const P256_PREFIX: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const SIGNING: &str = "https://sigstore.dev/cosign/sign/v1";
/// In each format.
const MAX_SIGNATURES: usize = 64;

#[derive(Clone)]
pub struct PublicKey(Vec<u8>);

impl FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(pem: &str) -> Result<Self, Self::Err> {
        let body = pem
            .trim_start_matches('\u{feff}')
            .trim()
            .strip_prefix("-----BEGIN PUBLIC KEY-----")
            .and_then(|rest| rest.strip_suffix("-----END PUBLIC KEY-----"));
        let der = body.and_then(|body| STANDARD.decode(body.split_whitespace().collect::<String>()).ok());
        let der =
            der.ok_or("it is not one public key in PEM: use the cosign.pub that `cosign generate-key-pair` writes")?;
        let point = der.strip_prefix(P256_PREFIX).filter(|point| point.len() == 65);
        point.map(|point| Self(point.to_vec())).ok_or("it is not an ECDSA P-256 key, which is cosign's default")
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = STANDARD.encode([P256_PREFIX, &self.0].concat());
        let (first, second) = body.split_at(64);
        writeln!(f, "-----BEGIN PUBLIC KEY-----\n{first}\n{second}\n-----END PUBLIC KEY-----")
    }
}

/// Why an artifact is not trusted. The later cases came closer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unverified {
    Unsigned,
    OtherKey,
    OtherArtifact,
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsigned => "it has no signature: sign it with `cosign sign --key`",
            Self::OtherKey => "none of its signatures is by a trusted key: check the key, or sign it again",
            Self::OtherArtifact => "its signature was made for another artifact: sign this digest",
        })
    }
}

impl Error for Unverified {}

/// A message that vouches for some digests, with what is said to be its signature.
struct Claim {
    message: Vec<u8>,
    signature: Vec<u8>,
    names: Vec<Digest>,
}

impl Claim {
    fn judge(&self, digest: &Digest, keys: &[PublicKey]) -> Result<(), Unverified> {
        let made = |key: &PublicKey| {
            UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &key.0).verify(&self.message, &self.signature).is_ok()
        };
        match keys.iter().any(made) {
            false => Err(Unverified::OtherKey),
            true if self.names.contains(digest) => Ok(()),
            true => Err(Unverified::OtherArtifact),
        }
    }

    /// A Sigstore bundle. An attestation has the same form, and vouches for nothing.
    fn bundled(bundle: &[u8]) -> Option<Self> {
        let envelope = serde_json::from_slice::<Value>(bundle).ok()?.get_mut("dsseEnvelope")?.take();
        let (kind, payload) = (envelope["payloadType"].as_str()?, STANDARD.decode(envelope["payload"].as_str()?).ok()?);
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let hashes = statement["subject"].as_array()?.iter().filter_map(|subject| subject["digest"]["sha256"].as_str());
        (statement["predicateType"] == SIGNING).then_some(Self {
            names: hashes.filter_map(|hex| format!("sha256:{hex}").try_into().ok()).collect(),
            signature: STANDARD.decode(envelope["signatures"][0]["sig"].as_str()?).ok()?,
            message: [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).into_bytes(), payload].concat(),
        })
    }

    /// The older format, in which the signature lies in the layer's annotation.
    fn simple(message: Vec<u8>, signature: &str) -> Option<Self> {
        let critical = serde_json::from_slice::<Value>(&message).ok()?.get_mut("critical")?.take();
        (critical["type"] == "cosign container image signature").then_some(Self {
            names: vec![critical["image"]["docker-manifest-digest"].as_str()?.to_owned().try_into().ok()?],
            signature: STANDARD.decode(signature).ok()?,
            message,
        })
    }
}

pub(super) async fn verify(remote: &Remote, digest: &Digest, keys: &[PublicKey]) -> Result<()> {
    let tag = format!("manifests/sha256-{}", digest.hex());
    let mut places = vec![format!("{tag}.sig")];
    // Registries with no referrers API keep the same index under a tag.
    for index in [format!("referrers/{digest}"), tag] {
        let mut entries = Vec::from_iter(listings(remote, &index).await?.iter().flat_map(Listing::manifests));
        // So that attestations cannot crowd a signature out.
        entries.sort_by_key(|entry| {
            entry.annotations.get("dev.sigstore.bundle.predicateType").is_none_or(|kind| kind == SIGNING)
        });
        places.extend(entries.iter().rev().take(MAX_SIGNATURES).map(|entry| format!("manifests/{}", entry.digest)));
    }
    let mut closest = Unverified::Unsigned;
    for place in places {
        for layer in
            listings(remote, &place).await?.pop().unwrap_or_default().layers().iter().rev().take(MAX_SIGNATURES)
        {
            let beside = layer.annotations.get("dev.cosignproject.cosign/signature");
            let is_bundle = layer.media_type.starts_with("application/vnd.dev.sigstore.bundle");
            if (beside.is_none() && !is_bundle) || layer.size > MAX_DOCUMENT_BYTES {
                continue;
            }
            let blob = remote.get(&format!("blobs/{}", layer.digest), MAX_DOCUMENT_BYTES, None).await?;
            let claim = blob.and_then(|blob| match beside {
                Some(signature) => Claim::simple(blob, signature),
                None => Claim::bundled(&blob),
            });
            match claim.map(|claim| claim.judge(digest, keys)) {
                Some(Ok(())) => return Ok(()),
                Some(Err(why)) => closest = closest.max(why),
                None => {}
            }
        }
    }
    Err(closest.into())
}

/// Registries have many ways to say that they have no such thing, so only an outage is an error.
async fn listings(remote: &Remote, path: &str) -> Result<Vec<Listing>> {
    match remote.pages(path).await {
        Err(error) if error.is::<Passing>() => Err(error),
        pages => Ok(pages.iter().flatten().filter_map(|page| Listing::parse(page).ok()).collect()),
    }
}
