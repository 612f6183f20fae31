//! What a plugin says about itself: its CRDs, its controllers and what they may touch.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Kind, Object, Resource, Selector, crd, json, marks,
    text::{is_dns_label, is_qualified_name, is_state},
    webhooks::{Endpoint, Hub, Webhook},
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub crds: Vec<Value>,
    #[serde(default)]
    pub controllers: Vec<Controller>,
    #[serde(default)]
    pub(crate) hubs: Vec<Hub>,
    #[serde(default)]
    pub(crate) webhooks: Vec<Webhook>,
    #[serde(skip)]
    text: Box<str>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    pub name: String,
    #[serde(rename = "for")]
    pub subjects: Subjects,
    #[serde(default)]
    pub owns: Vec<Grant>,
    #[serde(default)]
    pub reads: Vec<Grant>,
    #[serde(default)]
    pub amends: Vec<Grant>,
    #[serde(default)]
    pub removes: Vec<Grant>,
    #[serde(default)]
    pub finalizer: bool,
    #[serde(default)]
    pub states: BTreeMap<String, Vec<String>>,
}

/// The objects that a controller reconciles.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Subjects {
    pub kind: Kind,
    pub labels: Selector,
    /// Keys that a subject must have.
    pub annotations: Vec<String>,
    hint: Hint,
}

/// A kind that a controller may touch.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Grant {
    pub kind: Kind,
    pub any_namespace: bool,
    pub status: bool,
    hint: Hint,
}

/// What an entry says of its kind, for tools that have no cluster to ask.
#[derive(Debug)]
struct Hint {
    plural: Option<String>,
    scope: Option<Scope>,
}

/// How both [`Subjects`] and a [`Grant`] are written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    api_version: String,
    kind: String,
    labels: Option<String>,
    annotations: Option<Vec<String>>,
    any_namespace: Option<bool>,
    status: Option<bool>,
    resource: Option<String>,
    scope: Option<Scope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum Scope {
    Namespaced,
    Cluster,
}

impl Entry {
    /// The plural goes into RBAC rules, where `*` or a subresource would grant more than was declared.
    fn hint(&self) -> Result<Hint, String> {
        match self.resource.as_ref().filter(|plural| !is_dns_label(plural)) {
            Some(plural) => {
                Err(format!(r#"{plural:?} is not a resource: write the plural in lower case, as "deployments""#))
            }
            None => Ok(Hint { plural: self.resource.clone(), scope: self.scope }),
        }
    }

    fn kind(&self) -> Result<Kind, String> {
        let kind = Kind::new(&self.api_version, &self.kind);
        let advice = r#"write one as "apiVersion": "apps/v1", "kind": "Deployment""#;
        if kind.is_well_formed() { Ok(kind) } else { Err(format!("{:?} is not a kind: {advice}", kind.to_string())) }
    }
}

impl Subjects {
    /// Needs only the object's metadata.
    pub fn matches(&self, object: &Object) -> bool {
        let annotated = || {
            let present = object.metadata().annotations;
            self.annotations.iter().all(|key| present.contains_key(key))
        };
        self.labels.matches(&object.labels) && (self.annotations.is_empty() || annotated())
    }
}

impl TryFrom<Entry> for Subjects {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        if entry.any_namespace.is_some() || entry.status.is_some() {
            return Err(r#""anyNamespace" and "status" do not belong in "for""#.into());
        }
        if let Some(key) = entry.annotations.iter().flatten().find(|key| !is_qualified_name(key)) {
            return Err(format!("{key:?} is not an annotation key"));
        }
        let kind = entry.kind()?;
        Ok(Self {
            kind,
            hint: entry.hint()?,
            labels: entry.labels.unwrap_or_default().parse()?,
            annotations: entry.annotations.unwrap_or_default(),
        })
    }
}

impl TryFrom<Entry> for Grant {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        if entry.labels.is_some() || entry.annotations.is_some() {
            return Err(r#""labels" and "annotations" belong only in "for""#.into());
        }
        Ok(Self {
            kind: entry.kind()?,
            hint: entry.hint()?,
            any_namespace: entry.any_namespace == Some(true),
            status: entry.status == Some(true),
        })
    }
}

const MAX_CONTROLLERS: usize = 64;
const MAX_KINDS: usize = 256;

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut manifest = Self { text: text.into(), ..json::parse(text)? };
        check_name("name", &manifest.name)?;
        if manifest.version.is_empty()
            || manifest.version.len() > 64
            || !manifest.version.bytes().all(|b| b.is_ascii_graphic())
        {
            return Err(r#"version: write one such as "0.1.0", with no spaces and at most 64 characters"#.into());
        }
        if !(1..=MAX_CONTROLLERS).contains(&manifest.actors().count()) {
            return Err(format!("controllers: list at least 1 and at most {MAX_CONTROLLERS}, with the webhooks"));
        }
        if manifest.actors().map(|controller| controller.kinds().count()).sum::<usize>() > MAX_KINDS {
            return Err(format!("controllers: together they declare more than the limit of {MAX_KINDS} kinds"));
        }
        let mut names = HashSet::new();
        for (index, controller) in manifest.controllers.iter().enumerate() {
            controller.check().map_err(|error| format!("controllers[{index}].{error}"))?;
            if !names.insert(controller.name.as_str()) {
                return Err(format!("controllers[{index}].name: {:?} is used twice; rename one", controller.name));
            }
        }
        let mut names = HashSet::new();
        for (index, definition) in manifest.crds.iter().enumerate() {
            crd::check(definition).map_err(|error| format!("crds[{index}]: {error}"))?;
            if !names.insert(crd::name(definition)) {
                return Err(format!("crds[{index}]: {} is listed twice", crd::name(definition)));
            }
        }
        manifest.check_webhooks()?;
        manifest.hubs = manifest.resolve_hubs()?;
        Ok(manifest)
    }

    fn check_webhooks(&self) -> Result<(), String> {
        let mut names = HashSet::new();
        for (index, webhook) in self.webhooks.iter().enumerate() {
            let checked = webhook.controller.check().and_then(|()| webhook.check());
            checked.map_err(|error| format!("webhooks[{index}].{error}"))?;
            if !names.insert(webhook.name()) {
                return Err(format!("webhooks[{index}].name: {:?} is used twice; rename one", webhook.name()));
            }
            if self.defines(webhook.kind()) && !self.has_version(webhook.kind()) {
                return Err(format!(
                    "webhooks[{index}].for: its CRD has no {}; name one of its versions",
                    webhook.kind()
                ));
            }
        }
        Ok(())
    }

    fn resolve_hubs(&mut self) -> Result<Vec<Hub>, String> {
        let (mut hubs, mut names) = (std::mem::take(&mut self.hubs), HashSet::new());
        for (index, hub) in hubs.iter_mut().enumerate() {
            let kind = hub.kind();
            let definition = self.crds.iter().find(|definition| crd::defines(definition, &kind));
            let Some(definition) = definition.filter(|definition| names.insert(crd::name(definition))) else {
                return Err(format!(r#"hubs[{index}]: {kind} must be the one hub of a kind in "crds""#));
            };
            let writer = self.status_writer(definition);
            let resolved = hub.resolve(definition, &crd::complete(definition, &self.name, writer, None), writer);
            resolved.map_err(|error| format!("hubs[{index}]: {error}"))?;
        }
        Ok(hubs)
    }

    /// Whether the API server must be able to call the plugin.
    pub(crate) fn has_webhooks(&self) -> bool {
        !self.hubs.is_empty() || !self.webhooks.is_empty()
    }

    pub(crate) fn hub(&self, kind: &Kind) -> Option<&Hub> {
        self.hubs.iter().find(|hub| hub.is_for(kind))
    }

    /// Shipping a CRD under the name of a built-in kind does not make that kind a plugin's own.
    pub(crate) fn is_own_kind(&self, kind: &Kind) -> bool {
        self.defines(kind) && !kind.is_built_in()
    }

    /// Whether one of the plugin's CRDs has this very version.
    pub(crate) fn has_version(&self, kind: &Kind) -> bool {
        self.crds.iter().flat_map(crd::versions).any(|(resource, _)| resource.kind == *kind)
    }

    /// The controllers, and the webhooks in the same form.
    pub(crate) fn actors(&self) -> impl Iterator<Item = &Controller> {
        self.controllers.iter().chain(self.webhooks.iter().map(|webhook| &webhook.controller))
    }

    /// The manifest as the plugin wrote it.
    pub fn document(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// Whether the host keeps the conventional status for this controller's subjects. Of several
    /// controllers for one of the plugin's kinds only the first does, or they would fight over `Ready`.
    pub fn keeps_status(&self, controller: &Controller) -> bool {
        self.crds.iter().any(|definition| {
            self.status_writer(definition).is_some_and(|status_writer| status_writer.name == controller.name)
        })
    }

    /// Whether one of the plugin's CRDs defines the kind.
    pub(crate) fn defines(&self, kind: &Kind) -> bool {
        self.crds.iter().any(|definition| crd::defines(definition, kind))
    }

    /// The CRDs as the host installs them.
    pub fn completed_crds(&self) -> Vec<Value> {
        self.crds_for(&Endpoint::default())
    }

    /// The same, converted by the host at this endpoint.
    pub(crate) fn crds_for(&self, endpoint: &Endpoint) -> Vec<Value> {
        let complete = |definition| {
            let hub = self.hubs.iter().find(|hub| hub.crd == crd::name(definition));
            let conversion = hub.map(|hub| endpoint.conversion(&self.name, hub));
            crd::complete(definition, &self.name, self.status_writer(definition), conversion)
        };
        self.crds.iter().map(complete).collect()
    }

    /// The kinds that the plugin's own CRDs define.
    pub fn own_resources(&self) -> Vec<Resource> {
        self.completed_crds().iter().flat_map(crd::versions).map(|(resource, _)| resource).collect()
    }

    /// How a kind is served, as far as the table of built-in kinds and the manifest's entries tell.
    pub fn hinted(&self, kind: &Kind) -> Resource {
        let guess = Resource::guess(kind);
        Resource {
            plural: self.hints(kind).find_map(|hint| hint.plural.clone()).unwrap_or(guess.plural),
            namespaced: self
                .hints(kind)
                .find_map(|hint| hint.scope)
                .map_or(guess.namespaced, |scope| scope == Scope::Namespaced),
            ..guess
        }
    }

    pub fn names_plural_of(&self, kind: &Kind) -> bool {
        self.hints(kind).any(|hint| hint.plural.is_some())
    }

    /// Whether an object is a child that one of this plugin's controllers made and none looks after any more.
    pub fn abandons(&self, kind: &Kind, object: &Object) -> bool {
        let maker = marks::maker(object);
        let Some((_, name)) = maker.filter(|(plugin, _)| *plugin == self.name) else { return false };
        let controller = self.controllers.iter().filter(|controller| controller.name == name);
        !controller.flat_map(|controller| &controller.owns).any(|grant| grant.kind.is(kind.group(), &kind.name))
    }

    /// Every kind that a controller or a webhook declares.
    pub fn kinds(&self) -> BTreeSet<&Kind> {
        self.actors().flat_map(Controller::kinds).collect()
    }

    fn hints(&self, kind: &Kind) -> impl Iterator<Item = &Hint> {
        let entries = self.actors().flat_map(|controller| {
            let subjects = (&controller.subjects.kind, &controller.subjects.hint);
            controller.grants().map(|grant| (&grant.kind, &grant.hint)).chain([subjects])
        });
        entries.filter(move |(declared, _)| *declared == kind).map(|(_, hint)| hint)
    }

    fn status_writer(&self, definition: &Value) -> Option<&Controller> {
        self.controllers.iter().find(|controller| crd::defines(definition, &controller.subjects.kind))
    }
}

impl Controller {
    /// Each list of kinds, under its name in the manifest.
    pub fn lists(&self) -> [(&'static str, &[Grant]); 4] {
        [("owns", &self.owns), ("reads", &self.reads), ("amends", &self.amends), ("removes", &self.removes)]
    }

    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.lists().into_iter().flat_map(|(_, grants)| grants)
    }

    /// Every kind that the controller declares, its subjects' first.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        [&self.subjects.kind].into_iter().chain(self.grants().map(|grant| &grant.kind))
    }

    fn check(&self) -> Result<(), String> {
        check_name("name", &self.name)?;
        for (list, grants) in [("owns", &self.owns), ("removes", &self.removes)] {
            if grants.iter().any(|grant| crd::is_crd(&grant.kind)) {
                return Err(format!(r#"{list}: the host never owns or deletes a CRD; ship it under "crds""#));
            }
        }
        for (list, grants) in [("owns", &self.owns), ("reads", &self.reads), ("removes", &self.removes)] {
            if grants.iter().any(|grant| grant.status) {
                return Err(format!(r#"{list}: "status" belongs only in "amends""#));
            }
        }
        if let Some(state) = self.states.keys().find(|state| !is_state(state)) {
            return Err(format!("states: {state:?} is not a word in CamelCase"));
        }
        if let Some(state) = self.states.values().flatten().find(|next| !self.states.contains_key(*next)) {
            return Err(format!("states: a transition leads to {state:?}, which is not listed as a state"));
        }
        Ok(())
    }
}

fn check_name(field: &str, name: &str) -> Result<(), String> {
    if is_dns_label(name) {
        return Ok(());
    }
    Err(format!("{field}: {name:?} must be at most 63 lower-case letters, digits and inner hyphens"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(controller: Value) -> String {
        let mut whole = json!({"name": "main", "for": {"apiVersion": "v1", "kind": "Pod"}});
        whole.as_object_mut().unwrap().extend(controller.as_object().unwrap().clone());
        Manifest::parse(&json!({"name": "web", "version": "1", "controllers": [whole]}).to_string()).unwrap_err()
    }

    #[test]
    fn a_refusal_gives_the_path_and_the_cause() {
        let crd = json!([{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}]);
        for (controller, expected) in [
            (json!({"own": []}), "controllers[0].own: unknown field `own`"),
            (json!({"name": "Main"}), "controllers[0].name: \"Main\" must be"),
            (json!({"for": {"kind": "Pod"}}), "controllers[0].for: missing field `apiVersion`"),
            (
                json!({"reads": [{"apiVersion": "../v1", "kind": "Pod"}]}),
                "controllers[0].reads[0]: \"../v1 Pod\" is not a kind",
            ),
            (json!({"reads": [{"apiVersion": "v1", "kind": "Pod", "labels": "a"}]}), "belong only in \"for\""),
            (json!({"owns": [{"apiVersion": "v1", "kind": "Pod", "status": true}]}), "belongs only in \"amends\""),
            (json!({"owns": crd}), "never owns or deletes a CRD"),
            (json!({"states": {"A": ["B"]}}), "leads to \"B\""),
        ] {
            let error = refusal(controller);
            assert!(error.contains(expected), "{error}");
        }
    }
}
