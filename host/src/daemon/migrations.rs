//! Keeps a plugin's storage migrations running beside its reconciles.

use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::Instrument;

use super::serving::Serving;
use crate::{
    cluster::{Migration, Migrator},
    model::Lock,
    sandbox::Plugin,
};

/// Dropping it stops them.
#[derive(Default)]
pub struct Migrations {
    plugin: Option<Arc<Plugin>>,
    task: JoinSet<()>,
    progress: Arc<Lock<Vec<Migration>>>,
}

impl Migrations {
    /// Does nothing if they run for this version already. `stored` is how far they are known to have got.
    pub fn run(&mut self, Serving { plugin, view, .. }: &Serving, stored: Vec<Migration>) {
        if self.plugin.as_ref().is_some_and(|running| Arc::ptr_eq(running, plugin)) {
            return;
        }
        let hubs = &plugin.manifest.hubs;
        let progress = Arc::new(Lock::new(if hubs.is_empty() { Vec::new() } else { stored }));
        *self = Self { plugin: Some(plugin.clone()), task: JoinSet::new(), progress: progress.clone() };
        if !hubs.is_empty() {
            let (plugin, client) = (plugin.clone(), view.client().clone());
            let run = async move {
                Migrator { client: &client, manifest: &plugin.manifest, progress: &progress }.run().await
            };
            self.task.spawn(run.in_current_span());
        }
    }

    pub fn progress(&self) -> Vec<Migration> {
        self.progress.lock().clone()
    }
}
