//! Finds the stored objects that a plugin's CRDs, or its conversions, would harm.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::{apply::refused, objects::Objects};
use crate::{
    client::{Api, ApiError, Client, ErrorKind},
    engine::webhooks::round_trips,
    model::{
        Fault, Key, Object, Reason, Resource, crd,
        json::texts,
        marks, schema,
        text::{cut, listed, one_line},
    },
    sandbox::Plugin,
};

const FINDINGS: usize = 10;
const FINDINGS_IN_A_MESSAGE: usize = 3;

pub(crate) struct Guard<'a> {
    pub client: &'a Client,
    pub plugin: &'a Arc<Plugin>,
    /// Where to look if the client may not look everywhere. Empty for all.
    pub namespaces: &'a [Arc<str>],
    /// Whether the conversions have yet to meet these objects.
    pub is_new_code: bool,
}

#[derive(Default)]
pub(crate) struct Harm {
    pub objects: usize,
    /// Of the first objects.
    pub findings: Vec<String>,
}

/// One version of a kind as it is served now, and what would become of its objects.
struct Change {
    plugin: Arc<Plugin>,
    from: Arc<Resource>,
    old_schema: Value,
    /// The schemas that the objects would be read with as they are.
    new_schemas: Vec<Value>,
    converts: bool,
}

impl Harm {
    /// Completes "version 1.0 is held back".
    pub fn summary(&self) -> Option<String> {
        let shown = &self.findings[..self.findings.len().min(FINDINGS_IN_A_MESSAGE)];
        let more = Some(self.objects - shown.len()).filter(|more| *more > 0).map(|more| format!("; and {more} more"));
        (self.objects > 0)
            .then(|| format!("for the sake of stored objects ({}{})", shown.join("; "), more.unwrap_or_default()))
    }
}

impl Guard<'_> {
    pub async fn harm(&self) -> Result<Harm, Fault> {
        let mut harm = Harm::default();
        for definition in self.plugin.manifest.completed_crds() {
            let target = crd::target(&definition);
            let live = self.client.get(&target).await.map_err(|error| refused(&target, &error))?;
            // Another plugin's is refused whatever it would do, and with better advice.
            let is_own =
                |live: &Arc<Object>| live.labels.get(marks::PLUGIN).is_none_or(|it| it == self.plugin.manifest.name);
            let Some(live) = live.filter(is_own).map(|live| live.value()) else { continue };
            warn_of_new_rules(&live, &definition);
            let mut harmed = HashSet::new();
            for change in self.changes(&live, &definition) {
                self.look(Arc::new(change), &mut harmed, &mut harm.findings).await?;
            }
            harm.objects += harmed.len();
        }
        Ok(harm)
    }

    /// Those that could do harm. Most new schemas only add fields, and then no object need be read.
    fn changes(&self, live: &Value, definition: &Value) -> Vec<Change> {
        let manifest = &self.plugin.manifest;
        let stored_next = Vec::from_iter(crd::versions_that_are(definition, "storage").map(|(next, _)| next.kind));
        let is_used = |resource: &Resource| manifest.kinds().contains(&resource.kind);
        let served = Vec::from_iter(crd::versions_that_are(live, "served"));
        let holds_values = |from: &Resource| crd::has_stored(live, from.kind.version()) || is_used(from);
        let none_does = !served.iter().any(|(from, _)| holds_values(from));

        let change = |(from, old_schema): (Resource, &Value)| {
            let has_hub = manifest.hub(&from.kind).is_some();
            // The server refuses to drop a version that is stored, and one that is not has no values of its own.
            manifest.has_version(&from.kind).then_some(())?;
            let is_read_as = |to: &Resource| {
                to.kind == from.kind
                    || (!has_hub && !is_converted(definition) && (is_used(to) || stored_next.contains(&to.kind)))
            };
            let narrower =
                crd::versions(definition).filter(|(to, new)| is_read_as(to) && !schema::widens(old_schema, new));
            let new_schemas = Vec::from_iter(narrower.map(|(_, schema)| schema.clone()));
            let converts = has_hub && self.is_new_code;
            let (plugin, old_schema) = (self.plugin.clone(), old_schema.clone());
            (converts || !new_schemas.is_empty()).then(|| Change {
                plugin,
                from: from.into(),
                old_schema,
                new_schemas,
                converts,
            })
        };
        served.into_iter().filter(|(from, _)| none_does || holds_values(from)).filter_map(change).collect()
    }

    async fn look(
        &self,
        change: Arc<Change>,
        harmed: &mut HashSet<Key>,
        findings: &mut Vec<String>,
    ) -> Result<(), Fault> {
        let kind = &change.from.kind;
        let unseen = |error: ApiError| error.fault(format_args!("check the stored {kind} objects"));
        let objects = Objects { client: self.client, resource: &change.from, namespaces: self.namespaces };
        for collection in objects.collections().await.map_err(unseen)? {
            let (mut next, mut judged) = (None, HashSet::new());
            loop {
                let mut page = match collection.page(next.take()).await {
                    // A list cannot be continued after a few minutes.
                    Err(error) if error.kind == ErrorKind::Expired && !judged.is_empty() => continue,
                    page => page.map_err(unseen)?,
                };
                page.objects.retain(|object| judged.insert(object.key.clone()));
                let found = self.plugin.sandbox().aside(change.clone().judge_all(page.objects)).await;
                for (key, finding) in found.map_err(|error| Reason::Unavailable.because(format!("{error:#}")))?? {
                    if harmed.insert(key.clone()) && findings.len() < FINDINGS {
                        findings.push(one_line(&cut(&format!("{} {key} {finding}", kind.name), 600)));
                    }
                }
                let Some(following) = page.next else { break };
                next = Some(following);
            }
        }
        Ok(())
    }
}

impl Change {
    async fn judge_all(self: Arc<Self>, objects: Vec<Arc<Object>>) -> Result<Vec<(Key, String)>, Fault> {
        let mut findings = Vec::new();
        for object in objects {
            findings.extend(self.judge(object.value()).await?.map(|finding| (object.key.clone(), finding)));
        }
        Ok(findings)
    }

    async fn judge(&self, object: Value) -> Result<Option<String>, Fault> {
        let is_valid = schema::check(&self.old_schema, &object).is_ok();
        for schema in &self.new_schemas {
            let mut kept = object.clone();
            let lost = schema::prune(schema, &mut kept);
            if !lost.is_empty() {
                return Ok(Some(format!("would lose {}", listed(&lost))));
            }
            schema::fill_defaults(schema, &mut kept);
            if let Some(cause) = schema::check(schema, &kept).err().filter(|_| is_valid) {
                return Ok(Some(format!("would be invalid: {cause}")));
            }
        }
        let Some(hub) = self.plugin.manifest.hub(&self.from.kind).filter(|_| self.converts) else { return Ok(None) };
        match round_trips(&self.plugin, hub, object, is_valid, &[]).await {
            Err(fault) if fault.reason == Reason::Unavailable => Err(fault),
            Err(fault) => Ok(Some(format!("could not be converted: {fault}"))),
            finding => finding,
        }
    }
}

/// By a webhook that the plugin's own CRD names, and of which the host knows nothing.
fn is_converted(definition: &Value) -> bool {
    definition["spec"]["conversion"]["strategy"] == "Webhook"
}

fn warn_of_new_rules(live: &Value, definition: &Value) {
    fn rules(value: &Value) -> BTreeSet<&str> {
        let own = schema::list(&value["x-kubernetes-validations"]).iter().flat_map(|rule| texts(&rule["rule"]));
        let inner = schema::members(value).map(|(_, member)| member).chain(schema::list(value));
        own.chain(inner.flat_map(rules)).collect()
    }
    for rule in rules(&definition["spec"]).difference(&rules(&live["spec"])) {
        let (name, rule) = (crd::name(definition), one_line(&cut(rule, 300)));
        tracing::warn!("{name} gains a CEL rule, which stored objects are not checked against: {rule}");
    }
}
