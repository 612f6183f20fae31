//! Bounds the memory of the components that are being loaded.

use std::fmt;

use crate::memory::{Grant, Quota, Shares};

pub struct Room {
    shares: Shares,
    quota: Quota,
}

/// A component that the host could not hold even alone.
#[derive(Debug)]
pub struct TooLarge {
    shares: Shares,
    bytes: usize,
}

impl Room {
    pub fn new(shares: Shares) -> Self {
        Self { shares, quota: Quota::new(shares.loads) }
    }

    pub(super) async fn take(&self, bytes: usize) -> Result<Grant, TooLarge> {
        if bytes > self.shares.loads {
            return Err(TooLarge { shares: self.shares, bytes });
        }
        Ok(self.quota.take(bytes).await)
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Its sections cannot be weighed unseen, so this goes by the interpreters, which most large components are.
        let (bytes, compiler) = (self.bytes, (self.bytes * 18).min(2 << 30));
        let raise = self.shares.raise(|shares| shares.loads >= bytes && shares.burst >= compiler);
        let (mebibytes, limit) = (bytes.div_ceil(1 << 20), self.shares.name());
        write!(f, "with {mebibytes} MiB it is too large to load under {limit}: make it smaller, or {raise}")
    }
}

impl std::error::Error for TooLarge {}
