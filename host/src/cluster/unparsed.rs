//! kube's watcher, made to yield objects as text.

use std::borrow::Cow;

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api,
    core::{ApiResource, DynamicResourceScope, GroupVersionKind, ObjectMeta},
    runtime::watcher::{self, Event},
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::model::Resource;

pub type Events = BoxStream<'static, watcher::Result<Event<Box<RawValue>>>>;

pub fn open<const METADATA_ONLY: bool>(
    client: kube::Client,
    resource: &Resource,
    namespace: Option<&str>,
    config: watcher::Config,
) -> Events {
    let kind = GroupVersionKind::gvk(resource.kind.group(), resource.kind.version(), &resource.kind.name);
    let served = ApiResource::from_gvk_with_plural(&kind, &resource.plural);
    let api: Api<Unparsed<METADATA_ONLY>> = match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &served),
        None => Api::all_with(client, &served),
    };
    let unwrap = |event: Event<Unparsed<METADATA_ONLY>>| match event {
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(object.text),
        Event::InitDone => Event::InitDone,
        Event::Apply(object) => Event::Apply(object.text),
        Event::Delete(object) => Event::Delete(object.text),
    };
    watcher::watcher(api, config).map(move |event| event.map(unwrap)).boxed()
}

/// An object's text, with only the version that the watcher resumes from parsed.
#[derive(Clone, Debug)]
struct Unparsed<const METADATA_ONLY: bool> {
    metadata: ObjectMeta,
    text: Box<RawValue>,
}

impl<'de, const METADATA_ONLY: bool> Deserialize<'de> for Unparsed<METADATA_ONLY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Versioned,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Versioned {
            resource_version: Option<String>,
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let resource_version =
            serde_json::from_str(text.get()).ok().and_then(|head: Head| head.metadata.resource_version);
        Ok(Self { metadata: ObjectMeta { resource_version, ..ObjectMeta::default() }, text })
    }
}

impl<const METADATA_ONLY: bool> kube::Resource for Unparsed<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(served: &ApiResource) -> Cow<'_, str> {
        (&served.kind).into()
    }

    fn group(served: &ApiResource) -> Cow<'_, str> {
        (&served.group).into()
    }

    fn version(served: &ApiResource) -> Cow<'_, str> {
        (&served.version).into()
    }

    fn plural(served: &ApiResource) -> Cow<'_, str> {
        (&served.plural).into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
