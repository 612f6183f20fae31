//! Asks which kinds a cluster serves.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    error::{ApiResult, optional},
    path::Path,
    transport::Client,
};
use crate::model::{Kind, Resource};

#[derive(Deserialize)]
struct GroupList {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    versions: Vec<GroupVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupVersion {
    group_version: String,
}

#[derive(Deserialize)]
struct ResourceList {
    resources: Vec<ApiResource>,
}

#[derive(Deserialize)]
struct ApiResource {
    name: String,
    kind: String,
    namespaced: bool,
    #[serde(default)]
    verbs: Vec<String>,
}

impl Client {
    /// Asks about one group alone, so that a broken one stops only its own users.
    pub(crate) async fn resource(&self, kind: &Kind) -> ApiResult<Option<Arc<Resource>>> {
        Ok(self.resources(&kind.api_version).await?.into_iter().find(|resource| resource.kind == *kind).map(Arc::new))
    }

    /// Every version of every group but the core one.
    pub(crate) async fn api_versions(&self) -> ApiResult<Vec<String>> {
        let GroupList { groups } = self.read("/apis".into()).await?;
        Ok(groups.into_iter().flat_map(|group| group.versions).map(|version| version.group_version).collect())
    }

    /// The kinds of one version of a group that can be listed.
    pub(crate) async fn resources(&self, api_version: &str) -> ApiResult<Vec<Resource>> {
        let path = Path::group_version(api_version).into_string();
        let Some(ResourceList { resources }) = optional(self.read(path).await)? else { return Ok(Vec::new()) };
        let listable = resources
            .iter()
            .filter(|resource| !resource.name.contains('/') && resource.verbs.iter().any(|verb| verb == "list"));
        let describe = |ApiResource { name, kind, namespaced, .. }: &ApiResource| {
            let status = format!("{name}/status");
            let has_status = resources.iter().any(|other| other.name == status);
            Resource { kind: Kind::new(api_version, kind), plural: name.clone(), namespaced: *namespaced, has_status }
        };
        Ok(listable.map(describe).collect())
    }
}
