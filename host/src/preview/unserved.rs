//! What a preview cannot show, because only the plugin's own CRD will serve it.

use std::sync::Arc;

use anyhow::Result;

use super::Preview;
use crate::{
    client::{ApiResult, Collection},
    model::{Fault, Kind, Reason, Resource},
};

impl Preview {
    /// For each kind whose objects exist only in another API version: how many there are, and what to say of them.
    pub(crate) async fn unreachable_subjects(&self) -> Result<Vec<(usize, String)>> {
        let mut unreachable = Vec::new();
        for kind in self.plugin.manifest.controllers.iter().map(|controller| &controller.subjects.kind) {
            if self.view.list(kind).await?.is_some() {
                continue;
            }
            let count =
                self.count_in_other_version(kind).await.map_err(|error| error.fault(format_args!("list {kind}")))?;
            let finding = format!("{kind} is not served yet, so its subjects cannot be previewed");
            unreachable.extend((count > 0).then_some((count, finding)));
        }
        Ok(unreachable)
    }

    /// The usual advice, to check the spelling, is wrong for a kind that the plugin would install.
    pub(super) fn explain_unserved(&self, fault: Fault) -> Fault {
        let manifest = &self.plugin.manifest;
        match manifest.kinds().into_iter().find(|kind| manifest.defines(kind) && fault == Fault::not_served(kind)) {
            Some(kind) => Reason::NotServed.because(format!("{kind} is not served yet, so this cannot be previewed")),
            None => fault,
        }
    }

    async fn count_in_other_version(&self, kind: &Kind) -> ApiResult<usize> {
        let client = self.view.client();
        for api_version in client.api_versions().await? {
            let other = Kind::new(&api_version, &kind.name);
            if other.group() == kind.group()
                && let Some(resource) = client.resource(&other).await?
            {
                return self.count(&resource).await;
            }
        }
        Ok(0)
    }

    async fn count(&self, resource: &Arc<Resource>) -> ApiResult<usize> {
        let scope = self.view.namespaces().iter().map(|namespace| &**namespace);
        let chosen = self.namespace.as_deref().map_or_else(|| Vec::from_iter(scope), |namespace| vec![namespace]);
        let mut namespaces = Vec::from_iter(chosen.into_iter().filter(|_| resource.namespaced).map(Some));
        namespaces.extend(namespaces.is_empty().then_some(None));
        let mut count = 0;
        for namespace in namespaces {
            let collection =
                Collection { client: self.view.client(), resource, namespace, selector: "", has_bodies: false };
            let mut page = collection.page(None).await?;
            count += page.objects.len();
            while page.next.is_some() {
                page = collection.page(page.next).await?;
                count += page.objects.len();
            }
        }
        Ok(count)
    }
}
