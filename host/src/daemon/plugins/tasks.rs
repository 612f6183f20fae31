//! Keeps one task running for each of the shard's Plugins.

use std::{collections::HashMap, time::Duration};

use tokio::{task::JoinSet, time::sleep};
use tracing::Instrument;

use super::host_informers::HostInformers;
use crate::model::Object;

const RESTART_AFTER_PANIC: Duration = Duration::from_secs(1);

/// A task ends by itself when its Plugin has gone, not before, and one of the same name gets the next only then. It never returns.
pub(super) async fn one_for_each_plugin<F: Future<Output = ()> + Send + 'static>(
    informers: &HostInformers,
    tasks: &mut JoinSet<()>,
    start: impl Fn(&Object) -> F,
) {
    let mut changes = informers.changes();
    let mut running = HashMap::new();
    loop {
        for plugin in informers.plugins() {
            running.entry(plugin.key.name.clone()).or_insert_with(|| {
                let span = tracing::error_span!("plugin", plugin = &*plugin.key.name);
                tasks.spawn(start(&plugin).instrument(span)).id()
            });
        }
        tokio::select! {
            _ = changes.changed() => {}
            Some(ended) = tasks.join_next_with_id() => {
                if ended.is_err() {
                    sleep(RESTART_AFTER_PANIC).await;
                }
                let ended = ended.map_or_else(|error| error.id(), |(id, ())| id);
                running.retain(|_, task| *task != ended);
            }
        }
    }
}
