//! The webhook configurations that register a plugin with the API server.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Endpoint, Hub, Stage, Webhook, webhook::FailurePolicy};
use crate::model::{Key, Kind, Manifest, Resource, Target, json::drop_nulls, marks};

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
const TIMEOUT_SECONDS: u64 = 10;

/// The server judges these itself, so that an object can be let go while no host answers.
const IS_NOT_LETTING_GO: &str = "request.operation != 'UPDATE' || !has(object.metadata.deletionTimestamp) \
    || has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec != oldObject.spec)";
const ERASES_MANAGERS: &str = "has(oldObject.metadata.managedFields) && !has(object.metadata.managedFields) \
    && !has(object.metadata.deletionTimestamp)";

/// How one plugin is to be registered.
pub struct Registration<'a> {
    pub manifest: &'a Manifest,
    /// A kind that is left out is served as the manifest says.
    pub resources: &'a [Resource],
    /// Empty for all.
    pub namespaces: &'a [Arc<str>],
    pub host_namespace: &'a str,
    pub endpoint: &'a Endpoint,
    /// Of both configurations.
    pub name: String,
}

impl Registration<'_> {
    /// The name of the host's own webhook. That of a plugin's has no dot.
    pub const MANAGED_FIELDS: &'static str = "managed-fields.conversion";

    /// For a plugin that a Plugin object names.
    pub fn name_for(plugin: &str) -> String {
        format!("{plugin}.plugins.peapod.dev")
    }

    pub fn target(name: &str, stage: Stage) -> Target {
        let kind = match stage {
            Stage::Mutate => "MutatingWebhookConfiguration",
            Stage::Validate => "ValidatingWebhookConfiguration",
        };
        let resource = Resource::guess(&Kind::new("admissionregistration.k8s.io/v1", kind));
        Target { resource: resource.into(), key: Key::new(None, name) }
    }

    /// Whether an object lies where a webhook applies. The configuration says the same, but anyone may have edited that.
    pub fn covers(is_own: bool, kind: &Kind, key: &Key, namespaces: &[Arc<str>], host_namespace: &str) -> bool {
        let place = if kind.is("", "Namespace") { Some(&key.name) } else { key.namespace.as_ref() };
        place.is_none_or(|place| {
            (namespaces.is_empty() || namespaces.contains(place))
                && (is_own || !exempt(host_namespace).contains(&&**place))
        })
    }

    /// Each stage, with its configuration if the plugin needs one.
    pub fn configurations(&self) -> [(Stage, Option<Value>); 2] {
        [Stage::Mutate, Stage::Validate].map(|stage| (stage, self.configuration(stage)))
    }

    fn configuration(&self, stage: Stage) -> Option<Value> {
        let manifest = self.manifest;
        let mut webhooks = Vec::from_iter(manifest.webhooks.iter().filter_map(|webhook| self.declared(webhook, stage)));
        if stage == Stage::Validate && !manifest.hubs.is_empty() {
            webhooks.push(self.managed_fields());
        }
        let kind = Self::target(&self.name, stage).kind().clone();
        let mut configuration = json!({
            "apiVersion": *kind.api_version,
            "kind": *kind.name,
            "metadata": {"name": self.name, "labels": {marks::PLUGIN: manifest.name}},
            "webhooks": webhooks,
        });
        configuration.as_object_mut().into_iter().for_each(drop_nulls);
        (!webhooks.is_empty()).then_some(configuration)
    }

    fn declared(&self, webhook: &Webhook, stage: Stage) -> Option<Value> {
        let (manifest, kind) = (self.manifest, webhook.kind());
        let operations = Some(webhook.operations_at(stage)).filter(|operations| !operations.is_empty())?;
        let known = self.resources.iter().find(|resource| resource.kind == *kind);
        let plural = known.map_or_else(|| manifest.hinted(kind).plural, |resource| resource.plural.clone());
        let is_own = manifest.is_own_kind(kind);
        // The host converts the plugin's own kinds itself, so the rule outlives a change of version.
        let version = if is_own { "*" } else { kind.version() };

        let within =
            |operator: &str, names: Value| json!({"key": NAMESPACE_NAME, "operator": operator, "values": names});
        let served = Vec::from_iter(self.namespaces.iter().map(|name| &**name));
        let places = [
            (!served.is_empty()).then(|| within("In", json!(served))),
            (!is_own).then(|| within("NotIn", json!(exempt(self.host_namespace)))),
        ];
        let places = Vec::from_iter(places.into_iter().flatten());
        let labels = &webhook.controller.subjects.labels;

        let mut entry =
            self.entry(webhook.name(), &format!("/{}/{}/{}", stage.function(), manifest.name, webhook.name()));
        entry["rules"] = json!([{"apiGroups": [kind.group()], "apiVersions": [version], "resources": [plural], "operations": operations}]);
        entry["failurePolicy"] =
            json!(webhook.failure_policy.unwrap_or(if is_own { FailurePolicy::Fail } else { FailurePolicy::Ignore }));
        entry["namespaceSelector"] = json!((!places.is_empty()).then(|| json!({"matchExpressions": places})));
        entry["objectSelector"] = json!(labels.as_label_selector().filter(|_| !labels.is_empty()));
        entry["matchConditions"] = json!([{"name": "is-not-letting-go", "expression": IS_NOT_LETTING_GO}]);
        Some(entry)
    }

    /// If a conversion fails during a write, the server drops all `managedFields` and goes on. This stops that write.
    fn managed_fields(&self) -> Value {
        let rule = |Resource { kind, plural, .. }: &Resource| {
            let resources = [plural.clone(), format!("{plural}/status")];
            json!({"apiGroups": [kind.group()], "apiVersions": ["*"], "resources": resources, "operations": ["UPDATE"]})
        };
        let mut entry = self.entry(Self::MANAGED_FIELDS, &format!("/managed-fields/{}", self.manifest.name));
        entry["rules"] = self.manifest.hubs.iter().filter_map(Hub::resource).map(rule).collect();
        entry["failurePolicy"] = json!(FailurePolicy::Fail);
        entry["matchConditions"] = json!([{"name": "erases-managed-fields", "expression": ERASES_MANAGERS}]);
        entry
    }

    fn entry(&self, name: &str, path: &str) -> Value {
        json!({
            "name": format!("{name}.{}", self.name),
            "clientConfig": self.endpoint.client_config(path),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": TIMEOUT_SECONDS,
        })
    }
}

/// Where a webhook on another's kind never applies, so that the cluster and the host can always be repaired.
fn exempt(host_namespace: &str) -> [&str; 3] {
    ["kube-node-lease", "kube-system", host_namespace]
}
