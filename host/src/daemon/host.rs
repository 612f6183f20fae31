//! What the command line hands to the daemon.

use std::{sync::Arc, time::Duration};

use super::{
    admin::Admin,
    open_files,
    shared::Daemon,
    webhooks::{WebhookOptions, Webhooks},
};
use crate::{
    client::Client,
    cluster::{Cache, Events},
    preview::flight_recorder::FlightRecorder,
    sandbox::Sandbox,
};

pub struct Host {
    pub client: Client,
    pub sandbox: Arc<Sandbox>,
    pub admin: Arc<Admin>,
    pub flight_recorder: Option<Arc<FlightRecorder>>,
}

/// What the released options have no place for.
#[derive(Default)]
pub(crate) struct RunOptions {
    /// For plugins that set none.
    pub reconcile_timeout: Option<Duration>,
    pub webhooks: Option<WebhookOptions>,
    pub force_crds: bool,
}

impl Host {
    pub(super) fn start(
        &self,
        reconcile_timeout: Option<Duration>,
        webhooks: Option<Arc<Webhooks>>,
    ) -> (Arc<Daemon>, Events) {
        let (cache, events) = Cache::start(self.client.clone(), open_files::max_watches(), self.sandbox.shares());
        let daemon = Arc::new(Daemon {
            client: self.client.clone(),
            sandbox: self.sandbox.clone(),
            flight_recorder: self.flight_recorder.clone(),
            reconcile_timeout,
            webhooks,
            cache,
            scheduler: Arc::default(),
            metrics: Default::default(),
            shutdown: Default::default(),
        });
        self.admin.show(&daemon);
        (daemon, events)
    }
}
