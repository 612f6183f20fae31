//! Tries again after trouble that passes, and no sooner than the registry asks.

use std::{error::Error, fmt, time::Duration};

use anyhow::Result;
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

use crate::client::tls_error;
use crate::model::Backoff;

const ATTEMPTS: u32 = 4;
const PAUSE: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(5) };
/// A longer wait is left to the caller.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_BELIEVED: Duration = Duration::from_secs(3600);

/// A failure that may not recur.
#[derive(Debug)]
pub struct Passing {
    pub message: String,
    pub retry_after: Duration,
}

/// The registry speaks TLS, with a certificate that is not trusted.
#[derive(Debug)]
pub(super) struct UntrustedRegistry(String);

impl fmt::Display for UntrustedRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for UntrustedRegistry {}

impl Passing {
    pub(super) fn unanswered(registry: &str, error: reqwest::Error) -> anyhow::Error {
        let error = error.without_url();
        let cause =
            std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last().unwrap_or(&error);
        let message = format!("no answer from {registry}: {cause}");
        match tls_error(&error) {
            Some(rustls::Error::InvalidCertificate(_)) => {
                UntrustedRegistry(format!("{message}; pass its authority with --registry-ca")).into()
            }
            Some(rustls::Error::InvalidMessage(_)) => {
                anyhow::anyhow!("{message}; if it has no TLS, pass --plain-http {registry}")
            }
            _ if error.is_builder() => anyhow::anyhow!(message),
            _ => Self { message, retry_after: Duration::ZERO }.into(),
        }
    }
}

impl fmt::Display for Passing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.retry_after.as_secs() {
            0 => f.write_str(&self.message),
            seconds => write!(f, "{}; try again in {seconds}s", self.message),
        }
    }
}

impl Error for Passing {}

/// The header holds seconds or a date.
pub(super) fn parse_retry_after(text: &str, now: Timestamp) -> Duration {
    let until = || now.duration_until(DateTimeParser::new().parse_timestamp(text).ok()?).try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until).unwrap_or_default().min(LONGEST_BELIEVED)
}

pub(super) async fn retrying<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    for failures in 1..ATTEMPTS {
        let error = match attempt().await {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        match error.downcast_ref::<Passing>().map(|passing| passing.retry_after) {
            Some(wait) if wait <= LONGEST_WAIT => tokio::time::sleep(wait.max(PAUSE.after(failures))).await,
            _ => return Err(error),
        }
    }
    attempt().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let texts =
            ["7", "Thu, 01 Jan 2026 00:00:30 GMT", "Wed, 31 Dec 2025 00:00:00 GMT", "soon", "18446744073709551615"];
        assert_eq!(texts.map(|text| parse_retry_after(text, now).as_secs()), [7, 30, 0, 0, 3600]);
    }
}
