//! Converts an object through its hub. The plugin maps the fields, and the host sees to it that nothing is lost.

use serde_json::{Value, json};

use crate::{
    model::{
        Fault, Kind, Reason,
        json::{self, Members, merge_patch, object_at},
        schema,
        text::{cut, size},
        webhooks::{Hub, preserved::Preserved},
    },
    sandbox::{Line, Plugin, WebhookCall},
};

/// The API server's limit for all of an object's annotations.
const ANNOTATION_BYTES: usize = 256 << 10;

/// The values that an object carries for other versions, each under its annotation's key.
type Annotations = Vec<(String, Preserved)>;

/// The plugin's `convert`.
pub trait Function {
    fn call(&mut self, object: &str, api_version: &str) -> impl Future<Output = Result<String, Fault>> + Send;
}

impl Function for WebhookCall<'_> {
    async fn call(&mut self, object: &str, api_version: &str) -> Result<String, Fault> {
        self.convert(object, api_version).await?.map_err(|message| Reason::Rejected.because(cut(&message, 1000)))
    }
}

/// For one object.
pub struct Converter<'a, F = WebhookCall<'a>> {
    hub: &'a Hub,
    function: F,
    /// What the plugin sees of the metadata.
    metadata: Value,
}

/// An object without its `apiVersion`, its `kind`, its metadata and the host's part of its status.
#[derive(Clone, PartialEq)]
struct Body {
    api_version: String,
    fields: Members,
}

/// An object of one of the plugin's kinds in another version. Without a hub, all versions have the same fields.
pub async fn convert(plugin: &Plugin, mut object: Value, kind: &Kind, log: &mut Vec<Line>) -> Result<Value, Fault> {
    let Some(hub) = plugin.manifest.hub(kind).filter(|_| object["apiVersion"] != *kind.api_version) else {
        merge_patch(&mut object, &json!({"apiVersion": *kind.api_version}));
        return Ok(object);
    };
    let mut converter = Converter::start(plugin, hub).await;
    let converted = converter.convert(object, &kind.api_version).await;
    log.extend(converter.function.into_log());
    converted
}

impl<'a> Converter<'a> {
    pub async fn start(plugin: &'a Plugin, hub: &'a Hub) -> Self {
        Self::over(hub, plugin.conversion().await)
    }
}

impl<'a, F: Function> Converter<'a, F> {
    pub(super) fn over(hub: &'a Hub, function: F) -> Self {
        Self { hub, function, metadata: Value::Null }
    }

    pub async fn convert(&mut self, object: Value, api_version: &str) -> Result<Value, Fault> {
        let (mut body, mut rest, mut preserved) = self.split(object)?;
        for next in [&self.hub.api_version, api_version] {
            if body.api_version != next && body.api_version != api_version {
                body = self.step(body, next, &mut preserved).await?;
            }
        }
        let metadata = object_at(&mut rest, "metadata");
        let annotations = object_at(metadata, "annotations");
        annotations.extend(preserved.into_iter().map(|(key, value)| (key, json!(value).to_string().into())));
        let bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
        if bytes > ANNOTATION_BYTES {
            let (limit, cure) = (size(ANNOTATION_BYTES), "use a version that has all its fields");
            return Err(Reason::LimitExceeded
                .because(format!("what {api_version} cannot hold does not fit in {limit} of annotations: {cure}")));
        }
        if bytes == 0 {
            metadata.remove("annotations");
        }
        if let Some(Value::Object(hosts)) = rest.remove("status") {
            object_at(&mut body.fields, "status").extend(hosts);
        }
        rest.extend(body.fields);
        rest.insert("apiVersion".into(), api_version.into());
        Ok(rest.into())
    }

    /// The paths of the values that would reach the hub only as annotations, where `reconcile` does not see them.
    pub async fn losses(&mut self, object: Value) -> Result<Vec<String>, Fault> {
        let (body, ..) = self.split(object)?;
        if body.api_version == self.hub.api_version {
            return Ok(Vec::new());
        }
        let body = self.defaulted(body)?;
        let there = self.call(&body, &self.hub.api_version).await?;
        let back = self.call(&there, &body.api_version).await?;
        Ok(Preserved::losses(&body.fields.into(), &back.fields.into()))
    }

    /// To the hub or away from it. It restores what was preserved of `to`, and preserves what the way back would lose.
    async fn step(&mut self, given: Body, to: &str, preserved: &mut Annotations) -> Result<Body, Fault> {
        let source = self.defaulted(given.clone())?;
        let from = &source.api_version;
        let due = preserved.extract_if(.., |(_, kept)| kept.api_version == to).map(|(_, kept)| kept);
        let due = Preserved::limited(due.collect());

        let plain = self.call(&source, to).await?;
        let back = self.call(&plain, from).await?;
        let mut converted = self.restored(plain, &due, &back).await;

        preserved.retain(|(_, kept)| kept.api_version != *from);
        preserved.extend(Preserved::keyed(Preserved::between(from, &source.fields, &back.fields)));
        drop_defaults(&mut converted.fields, &given.fields, &source.fields);
        Ok(converted)
    }

    /// Anyone who may write the object can write its annotations, so this never fails, and restores only what fits.
    async fn restored(&mut self, plain: Body, due: &[Preserved], back: &Body) -> Body {
        let with = |body: &Body, values: &[Preserved]| {
            let mut body = body.clone();
            values.iter().for_each(|value| value.restore(&mut body.fields));
            body
        };
        if due.is_empty() {
            return plain;
        }
        let all = with(&plain, due);
        let was_valid = self.is_valid(&plain);
        if (self.is_valid(&all) || !was_valid) && self.leads_to(&all, back).await {
            return all;
        }
        // The client's edit is at odds with some of them. The schema is asked last, since it may want two together.
        let mut compatible = Vec::new();
        for value in due {
            compatible.push(value.clone());
            if !self.leads_to(&with(&plain, &compatible), back).await {
                compatible.pop();
            }
        }
        let without_one = |at: usize| with(&plain, &[&compatible[..at], &compatible[at + 1..]].concat());
        let mut candidates = [with(&plain, &compatible)].into_iter().chain((0..compatible.len()).map(without_one));
        match candidates.find(|candidate| !was_valid || self.is_valid(candidate)) {
            Some(candidate) if self.leads_to(&candidate, back).await => candidate,
            _ => plain,
        }
    }

    /// Whether the client would read what it has written.
    async fn leads_to(&mut self, body: &Body, back: &Body) -> bool {
        self.call(body, &back.api_version).await.is_ok_and(|seen| seen == *back)
    }

    async fn call(&mut self, body: &Body, api_version: &str) -> Result<Body, Fault> {
        let schema = self.schema(api_version)?;
        let mut object = body.fields.clone();
        object.insert("apiVersion".into(), body.api_version.as_str().into());
        object.insert("kind".into(), self.hub.kind.as_str().into());
        object.insert("metadata".into(), self.metadata.clone());
        let answer = self.function.call(&Value::from(object).to_string(), api_version).await?;
        let mut fields: Members = json::parse(&answer)
            .map_err(|error| Reason::InvalidPlan.because(format!("convert returned no JSON object: {error}")))?;
        fields.retain(|name, _| !schema::IMPLICIT.contains(&name.as_str()));
        for (name, value) in &body.fields {
            fields.entry(name).or_insert_with(|| value.clone());
        }
        let mut fields = Value::from(fields);
        schema::prune(schema, &mut fields);
        self.defaulted(Body { api_version: api_version.into(), fields: members(fields) })
    }

    fn defaulted(&self, Body { api_version, fields }: Body) -> Result<Body, Fault> {
        let mut fields = Value::from(fields);
        schema::fill_defaults(self.schema(&api_version)?, &mut fields);
        let mut fields = members(fields);
        self.take_host_status(&mut fields);
        Ok(Body { api_version, fields })
    }

    /// Fields that the schema lacks do not count: the CRD may be newer than this code.
    fn is_valid(&self, body: &Body) -> bool {
        self.hub.schema(&body.api_version).is_some_and(|schema| {
            let mut fields = Value::from(body.fields.clone());
            schema::prune(schema, &mut fields);
            schema::check(schema, &fields).is_ok()
        })
    }

    /// The body, all the rest, and the values that are preserved in annotations.
    fn split(&mut self, object: Value) -> Result<(Body, Members, Annotations), Fault> {
        let mut fields = members(object);
        let mut rest = Members::from_iter(schema::IMPLICIT.into_iter().filter_map(|name| fields.remove_entry(name)));
        let api_version = rest.get("apiVersion").and_then(Value::as_str).unwrap_or_default().to_owned();
        self.schema(&api_version)?;
        rest.extend(self.take_host_status(&mut fields).map(|status| ("status".into(), status.into())));

        let metadata = object_at(&mut rest, "metadata");
        let preserved = Preserved::take(object_at(metadata, "annotations"));
        let shown =
            ["annotations", "labels", "name", "namespace"].map(|name| Some((name, metadata.get(name)?.clone())));
        self.metadata = shown.into_iter().flatten().collect();
        Ok((Body { api_version, fields }, rest, preserved))
    }

    /// A status that has nothing else goes too.
    fn take_host_status(&self, fields: &mut Members) -> Option<Members> {
        let status = fields.get_mut("status")?.as_object_mut()?;
        let taken = self.hub.host_status.iter().filter_map(|name| status.remove_entry(*name)).collect();
        if status.is_empty() {
            fields.remove("status");
        }
        Some(taken)
    }

    fn schema(&self, api_version: &str) -> Result<&'a Value, Fault> {
        let (kind, version) = (&self.hub.kind, || cut(api_version, 300));
        self.hub.schema(api_version).ok_or_else(|| {
            Reason::NotServed.because(format!("the plugin has no {} {kind}: run a version of it that does", version()))
        })
    }
}

/// Server-side apply converts parts of objects, and would take a default that appears in one for a field that stays.
fn drop_defaults(converted: &mut Members, given: &Members, defaulted: &Members) {
    for (name, value) in defaulted {
        match (converted.get_mut(name), given.get(name), value) {
            (Some(same), None, _) if same == value => drop(converted.remove(name)),
            (Some(Value::Object(converted)), Some(Value::Object(given)), Value::Object(defaulted)) => {
                drop_defaults(converted, given, defaulted);
            }
            _ => {}
        }
    }
}

fn members(value: Value) -> Members {
    if let Value::Object(members) = value { members } else { Members::new() }
}
