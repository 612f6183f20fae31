//! On every replica, keeps one Plugin's webhooks answered by the versions that its status names.

use std::sync::Arc;

use super::{
    context::Context,
    loader::Loader,
    not_ready::NotReady,
    revision::{Loaded, Revision, Wanted},
    status::Status,
};
use crate::{
    cluster::{Informers, View},
    daemon::webhooks::Handler,
    model::Object,
};

#[derive(Default)]
pub(super) struct Router {
    pending: Loader,
}

impl Router {
    /// A version that does not load leaves its place to the one before. Returns the pending one, which need not
    /// be loaded if it is `offered`.
    pub async fn update(
        &mut self,
        context: &Context,
        plugin: &Object,
        current: &Result<Option<Loaded>, NotReady>,
        offered: Option<Arc<Revision>>,
    ) -> Result<Option<Arc<Revision>>, NotReady> {
        let name = &*plugin.key.name;
        let Some(webhooks) = &context.daemon.webhooks else { return Ok(None) };
        let handler = async |revision: &Revision, informers: Arc<Informers>, admits| {
            let settings = match revision.plugin.manifest.webhooks.is_empty() {
                true => Ok(Arc::default()),
                false => context.informers.settings(&revision.spec).await.map(Arc::new).map_err(|it| it.message),
            };
            Some(Handler { plugin: revision.plugin.clone(), view: View::of(informers).into(), settings, admits })
        };
        let announce = |revision: Option<&Revision>| {
            let digest =
                revision.filter(|it| it.plugin.manifest.has_webhooks()).map(|it| it.applied.digest.to_string());
            context.staged.send_if_modified(|staged| match &digest {
                Some(digest) => staged.insert(name.into(), digest.clone()).as_ref() != Some(digest),
                None => staged.remove(name).is_some(),
            });
        };
        match current {
            Ok(Some(Loaded { revision, informers })) => {
                webhooks.routes.set_current(name, handler(revision, informers.clone(), true).await)
            }
            Ok(None) => webhooks.routes.set_current(name, None),
            Err(_) => {}
        }

        let status = Status::of(plugin);
        let Some(pending) = status.pending() else {
            if let Ok(current) = current {
                self.pending = Loader::default();
                webhooks.routes.set_pending(name, None);
                announce(current.as_ref().map(|loaded| &*loaded.revision));
            }
            return Ok(None);
        };
        self.pending.loaded = offered.filter(|offered| offered.applied == pending).or(self.pending.loaded.take());
        let wanted = Wanted { name, spec: &pending.spec, digest: Some(&pending.digest), is_known: true };
        let revision = self.pending.load(context, wanted).await?;
        // It watches only what a call reads, since the version may never come into service.
        let informers = Informers::new(&context.daemon.cache, revision.scope.clone());
        webhooks.routes.set_pending(name, handler(&revision, informers, status.is_pending_accepted()).await);
        announce(Some(&revision));
        Ok(Some(revision))
    }
}
