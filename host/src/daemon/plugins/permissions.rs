//! Finds what RBAC does not grant, before a call runs into it.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::problem::{Problem, Reason};
use crate::{cluster::Client, model::rbac::Needs};

const RECHECK: Duration = Duration::from_secs(600);

pub struct Permissions {
    needs: Needs,
    account: String,
    all_granted_at: Mutex<Option<Instant>>,
}

impl Permissions {
    pub fn new(needs: Needs, account: String) -> Self {
        Self { needs, account, all_granted_at: Mutex::default() }
    }

    pub fn lacked_any(&self) -> bool {
        self.all_granted_at.lock().is_none()
    }

    /// Asking everything takes dozens of requests. With no `suspicion`, one for each binding mostly stands for the rest.
    pub async fn missing(&self, host: &Client, plugin: &Client, suspicion: bool) -> Result<Vec<String>, Problem> {
        let is_recent = self.all_granted_at.lock().is_some_and(|at| at.elapsed() < RECHECK);
        let mut samples = Vec::from_iter(&self.needs.plugin);
        samples.dedup_by_key(|access| &access.namespace);
        if is_recent && !suspicion && plugin.lacks(samples).await?.is_empty() {
            return Ok(Vec::new());
        }
        let mut missing = Vec::new();
        for (who, client, needs) in
            [(self.account.as_str(), plugin, &self.needs.plugin), ("the host", host, &self.needs.host)]
        {
            missing.extend(client.lacks(needs).await?.iter().map(|access| format!("{who} may not {access}")));
        }
        *self.all_granted_at.lock() = missing.is_empty().then(Instant::now);
        Ok(missing)
    }
}

pub fn demand(missing: &[String]) -> Result<(), Problem> {
    let Some((first, others)) = missing.split_first() else { return Ok(()) };
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(", and {} more in status.missingPermissions", others.len())
    };
    Err(Reason::Forbidden.because(format!("{first}{more}: apply the RBAC that `peapod manifests` prints")))
}
