//! A kind that a plugin converts: its versions, and the one that all conversions go through.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Controller, Kind, Resource, crd, journal, text::digest};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Hub {
    pub api_version: String,
    pub kind: String,
    /// Paths that are not meant to survive a trip through the hub.
    #[serde(default)]
    pub lossy: Vec<String>,
    /// The CRD's name.
    #[serde(skip)]
    pub crd: String,
    /// Of the versions as they are installed. It is in the CRD's path, so a request meets the code that knows its schemas.
    #[serde(skip)]
    pub digest: String,
    /// The status fields that the host writes, in every version alike.
    #[serde(skip)]
    pub host_status: Vec<&'static str>,
    /// By `apiVersion`.
    #[serde(skip)]
    versions: BTreeMap<String, (Resource, Value)>,
}

impl Hub {
    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }

    /// Whether this is the hub of the kind, in whichever version that is given.
    pub fn is_for(&self, kind: &Kind) -> bool {
        self.versions.values().next().is_some_and(|(own, _)| own.kind.is(kind.group(), &kind.name))
    }

    pub fn resource(&self) -> Option<&Resource> {
        self.versions.get(&self.api_version).map(|(resource, _)| resource)
    }

    pub fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.versions.keys().map(String::as_str)
    }

    pub fn schema(&self, api_version: &str) -> Option<&Value> {
        self.versions.get(api_version).map(|(_, schema)| schema)
    }

    /// Fills in what follows from the CRD, as the plugin has written it and as the host has completed it.
    pub(in crate::model) fn resolve(
        &mut self,
        written: &Value,
        definition: &Value,
        status_writer: Option<&Controller>,
    ) -> Result<(), String> {
        let entry = |(resource, schema): (Resource, &Value)| {
            (resource.kind.api_version.to_string(), (resource, schema.clone()))
        };
        self.versions = crd::versions(definition).map(entry).collect();
        self.crd = crd::name(definition).into();
        self.digest = digest(&definition["spec"]["versions"].to_string());
        if let Some(controller) = status_writer {
            self.host_status = vec!["conditions", "observedGeneration", journal::COPIES];
            let has_phase = |schema: &Value| schema["properties"]["status"]["properties"]["phase"].is_object();
            let is_plugins =
                controller.states.is_empty() && crd::versions(written).any(|(_, schema)| has_phase(schema));
            self.host_status.extend((!is_plugins).then_some("phase"));
        }
        match self.resource() {
            Some(_) => Ok(()),
            None => Err(format!("{} has no version {}: name one of its versions", self.crd, self.kind().version())),
        }
    }
}
