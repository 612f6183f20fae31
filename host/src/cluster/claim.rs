//! Keeps two shards from serving one plugin at once, as they would when its label changes.
//!
//! A claim is a Lease that is never renewed: it stands for as long as its holder leads its own shard.

use super::lease::{Election, ObservedLease, blank, holder, swap};
use crate::{
    client::{Api, ApiResult, Client, Request, Write, optional},
    model::{Key, Object, Target, marks},
};

pub struct Claim {
    target: Target,
    observed: ObservedLease,
}

impl Claim {
    pub fn on(plugin: &str, election: &Election) -> Self {
        Self { target: beside(&election.lease, &format!("peapod-claim-{plugin}")), observed: ObservedLease::default() }
    }

    /// `None` once the claim is this host's, and until then the leader that has it.
    pub(crate) async fn acquire(&mut self, client: &Client, election: &Election) -> ApiResult<Option<String>> {
        let claim = client.get(&self.target).await?;
        if let Some(claim) = &claim
            && self.stands(client, election, claim).await?
        {
            return Ok(Some(holder(claim)));
        }
        let mut claim = claim.map_or_else(|| blank(&self.target), |claim| claim.value());
        claim["metadata"]["annotations"][marks::LEASE] = (*election.lease.key.name).into();
        claim["spec"]["holderIdentity"] = election.identity.clone().into();
        swap(client, &self.target, &claim).await.map(|_| None)
    }

    /// All of the plugin's work must have ended.
    pub(crate) async fn give_up(&self, client: &Client, election: &Election) -> ApiResult<()> {
        if let Some(claim) = client.get(&self.target).await?.filter(|claim| holder(claim) == election.identity) {
            let request = Request::Delete { uid: &claim.uid, grace_seconds: None };
            optional(client.write(&self.target, request, Write::by("peapod")).await)?;
        }
        Ok(())
    }

    async fn stands(&mut self, client: &Client, election: &Election, claim: &Object) -> ApiResult<bool> {
        let Some(name) =
            claim.metadata().annotations.remove(marks::LEASE).filter(|name| *name != *election.lease.key.name)
        else {
            return Ok(false);
        };
        let lease = client.get(&beside(&election.lease, &name)).await?;
        let has_successor = lease.as_deref().is_some_and(|lease| holder(lease) != holder(claim));
        Ok(!has_successor && !self.observed.is_free(lease.as_deref(), election.duration()))
    }
}

fn beside(lease: &Target, name: &str) -> Target {
    Target { resource: lease.resource.clone(), key: Key::new(lease.key.namespace.as_deref(), name) }
}
