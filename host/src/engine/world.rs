//! All that a decision may depend on.

use std::sync::Arc;

use async_trait::async_trait;
use ring::rand::{SecureRandom, SystemRandom};

use super::Permitted;
use crate::model::{Fault, Kind, Object, OwnerId, Reason, Reference, Resource, Selector, Target};

/// The state of a cluster. An error means "unknown", which is never the same as "absent".
#[async_trait]
pub trait World: Send + Sync {
    /// The one namespace that the host is confined to, if any.
    fn namespace(&self) -> Option<&str>;
    /// Hears of each read before it happens, so that no change can slip between the two.
    fn track(&self, read: &Read);
    /// `None` if the kind is not served.
    async fn resource(&self, kind: &Kind) -> Result<Option<Arc<Resource>>, Fault>;
    async fn get(&self, target: &Permitted<Target>) -> Result<Option<Arc<Object>>, Fault>;
    /// Sorted by key.
    async fn select(&self, query: &Permitted<Query>) -> Result<Vec<Arc<Object>>, Fault>;
    /// The objects that carry an owner's label, which alone proves nothing. Sorted by key.
    async fn labelled(&self, kind: &Permitted<Kind>, owner: &OwnerId) -> Result<Vec<Arc<Object>>, Fault>;
}

/// What a call depends on besides the cluster.
pub trait Outside: Send + Sync {
    /// A JSON object.
    fn settings(&self) -> &str;
    fn now(&self) -> jiff::Timestamp;
    fn random(&self, bytes: &mut [u8]) -> Result<(), Fault>;
}

/// Something that a call looked at, whether or not it found anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Read {
    Object(Reference),
    Selection(Query),
    Children(OwnerId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub kind: Kind,
    /// `None` means all.
    pub namespace: Option<Arc<str>>,
    pub selector: Selector,
}

/// The real clock and real randomness.
pub struct System {
    pub settings: String,
}

impl Outside for System {
    fn settings(&self) -> &str {
        &self.settings
    }

    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }

    fn random(&self, bytes: &mut [u8]) -> Result<(), Fault> {
        SystemRandom::new()
            .fill(bytes)
            .map_err(|_| Reason::Unavailable.because("the operating system gave no random bytes"))
    }
}
