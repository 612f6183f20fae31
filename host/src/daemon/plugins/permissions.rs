//! Finds what RBAC does not grant, before a call runs into it.

use std::time::{Duration, Instant};

use super::not_ready::{NotReady, Reason};
use crate::{
    client::Client,
    model::{
        Lock,
        rbac::{Access, Needs},
    },
};

const RECHECK: Duration = Duration::from_secs(600);
const RECHECK_AFTER_REFUSAL: Duration = Duration::from_secs(30);

pub struct Permissions {
    needs: Needs,
    account: String,
    last: Lock<Option<Sweep>>,
}

/// What asking for everything showed to be lacking: the plugin's, and the host's.
#[derive(Clone)]
struct Sweep {
    at: Instant,
    lacking: [Vec<Access>; 2],
}

impl Permissions {
    pub fn new(needs: Needs, account: String) -> Self {
        Self { needs, account, last: Lock::default() }
    }

    pub fn lacked_any(&self) -> bool {
        self.last.lock().as_ref().is_some_and(Sweep::lacks_any)
    }

    /// `was_refused` means that some request of the plugin has been.
    pub async fn missing(&self, host: &Client, plugin: &Client, was_refused: bool) -> Result<Vec<String>, NotReady> {
        let last = self.last.lock().clone();
        let sweep = match last {
            Some(last) if self.stands(&last, host, plugin, was_refused).await? => last,
            _ => Sweep {
                lacking: [plugin.lacks(&self.needs.plugin).await?, host.lacks(&self.needs.host).await?],
                at: Instant::now(),
            },
        };
        let lacking = [self.account.as_str(), "the host"].into_iter().zip(&sweep.lacking);
        let missing = lacking
            .flat_map(|(who, accesses)| accesses.iter().map(move |access| format!("{who} may not {access}")))
            .collect();
        *self.last.lock() = Some(sweep);
        Ok(missing)
    }

    /// A sweep takes dozens of requests, so in between one question for each binding stands for the rest.
    async fn stands(&self, last: &Sweep, host: &Client, plugin: &Client, was_refused: bool) -> Result<bool, NotReady> {
        if last.at.elapsed() > if was_refused || last.lacks_any() { RECHECK_AFTER_REFUSAL } else { RECHECK } {
            return Ok(false);
        }
        match &last.lacking {
            [own, _] if !own.is_empty() => Ok(!plugin.lacks(own.first()).await?.is_empty()),
            [_, hosts] if !hosts.is_empty() => Ok(!host.lacks(hosts.first()).await?.is_empty()),
            _ => {
                let mut samples = Vec::from_iter(&self.needs.plugin);
                samples.dedup_by_key(|access| &access.namespace);
                Ok(plugin.lacks(samples).await?.is_empty())
            }
        }
    }
}

impl Sweep {
    fn lacks_any(&self) -> bool {
        self.lacking.iter().any(|accesses| !accesses.is_empty())
    }
}

pub fn demand(missing: &[String]) -> Result<(), NotReady> {
    let Some((first, others)) = missing.split_first() else { return Ok(()) };
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(", and {} more in status.missingPermissions", others.len())
    };
    Err(Reason::Forbidden.because(format!("{first}{more}: apply the RBAC that `peapod manifests` prints")))
}
