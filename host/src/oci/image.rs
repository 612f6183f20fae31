//! How artifacts are named.

use std::{fmt, str::FromStr};

use serde::Deserialize;

use crate::model::text::{cut, sha256};

/// `REGISTRY/NAME[:TAG][@DIGEST]`. There is no default registry, so a typing slip reaches no stranger's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub registry: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

/// Well formed, so it is safe in a URL and as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(sha256(bytes))
    }

    pub fn hex(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hash = |hex: &&str| hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        let hex = text.strip_prefix("sha256:").filter(is_hash);
        hex.map(|hex| Self(hex.into())).ok_or("a digest is sha256: and 64 lower-case hexadecimal digits")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

impl Image {
    pub fn pinned(&self, digest: &Digest) -> Self {
        Self { digest: Some(digest.clone()), ..self.clone() }
    }

    pub(super) fn tag_or_latest(&self) -> &str {
        self.tag.as_deref().unwrap_or("latest")
    }
}

/// A host with any port. As for Docker, a word with neither a dot nor a port is not one.
pub fn is_registry(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c)) && !text.starts_with('.');
    is_plain
        && (text.contains(['.', ':']) || text == "localhost")
        && reqwest::Url::parse(&format!("https://{text}")).is_ok()
}

pub(super) fn is_repository(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(plain) && part.ends_with(plain) && part.chars().all(|c| plain(c) || "._-".contains(c))
    };
    text.len() <= 255 && text.split('/').all(is_part)
}

fn is_tag(text: &str) -> bool {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.len() <= 128 && text.starts_with(word) && text.chars().all(|c| word(c) || ".-".contains(c))
}

impl FromStr for Image {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refuse = |rule: &str| format!("{:?} is not a reference: {rule}", cut(text, 300));
        let whole = text.strip_prefix("oci://").unwrap_or(text);
        let Some((registry, rest)) =
            whole.split_once('/').filter(|(host, rest)| is_registry(host) && !rest.starts_with('/'))
        else {
            return Err(refuse("begin with the registry and no scheme, as in registry.example.com/team/name:1.0"));
        };
        let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
        let (repository, tag) = rest.split_once(':').map_or((rest, None), |(name, tag)| (name, Some(tag)));
        if !is_repository(repository) {
            return Err(refuse("a name has lower-case letters and digits, with . _ - or / between them"));
        }
        if !tag.is_none_or(is_tag) {
            return Err(refuse("a tag has up to 128 letters, digits, dots, hyphens and underscores"));
        }
        Ok(Self {
            registry: registry.to_ascii_lowercase(),
            repository: repository.into(),
            tag: tag.map(Into::into),
            digest: digest.map(|digest| digest.to_owned().try_into()).transpose().map_err(refuse)?,
        })
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_needs_a_registry_and_reads_back_as_written() {
        let digest = Digest::of(b"");
        for text in ["localhost/a", "[::1]:5000/a/b:v1.0_x", &format!("r.example.com/a-b:1@{digest}")] {
            assert_eq!(text.parse::<Image>().unwrap().to_string(), text);
        }
        for text in ["a:1", "team/a", "../a", "https://r.io/a", "r.io/A", "r.io/a:1+b", "r.io/a@sha256:1", "r.io:x/a"] {
            assert!(text.parse::<Image>().is_err(), "{text}");
        }
    }

    #[test]
    fn no_accepted_reference_can_steer_a_url() {
        let parts = ["r.io", "/", "/", "a", "a", "b1", "..", ":", "80", "?", "#", "@", "%2f", " ", "\\", "-"];
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..50_000 {
            let text: String =
                ["r.io"].into_iter().chain((0..rng.usize(..6)).map(|_| parts[rng.usize(..parts.len())])).collect();
            let Ok(image) = text.parse::<Image>() else { continue };
            let path = format!("/v2/{}/manifests/{}", image.repository, image.tag_or_latest());
            let url = reqwest::Url::parse(&format!("https://{}{path}", image.registry)).unwrap();
            assert_eq!((url.path(), url.username(), image.to_string()), (&*path, "", text));
            accepted += 1;
        }
        assert!(accepted > 100);
    }
}
