//! Puts one write before one function of a webhook.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{convert, reads::Reader};
use crate::{
    engine::{Outside, World},
    model::{
        Fault, Kind, Object, Reason, Secrets, Target, crd,
        json::{self, Members, drop_nulls, merge_patch, object_at, patch_between},
        marks, schema, status,
        text::{cut, one_line},
        webhooks::{Operation, Stage, Webhook},
    },
    sandbox::{Line, Plugin},
};

/// Of errors, and of warnings.
const MOST_MESSAGES: usize = 20;
const MESSAGE_BYTES: usize = 1000;

pub struct AdmissionRequest {
    pub operation: Operation,
    /// In the version that the client used.
    pub kind: Kind,
    /// For a deletion, the object that is to go.
    pub object: Value,
    /// Null for a creation.
    pub old: Value,
    pub user: Value,
    pub dry_run: bool,
}

/// No value of a Secret that the call met is in its messages.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verdict {
    pub errors: Vec<FieldError>,
    pub warnings: Vec<String>,
    /// What is to be stored in place of the request's object.
    pub object: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldError {
    #[serde(default)]
    pub field: String,
    pub message: String,
}

pub struct Admission<'a> {
    pub plugin: &'a Arc<Plugin>,
    /// An index into the manifest's webhooks.
    pub webhook: usize,
    pub stage: Stage,
    pub world: Arc<dyn World>,
    pub outside: Arc<dyn Outside>,
}

impl Verdict {
    pub fn refusing(message: String) -> Self {
        Self { errors: vec![FieldError { field: String::new(), message }], ..Self::default() }
    }

    /// All its errors in one line, if it has any.
    pub fn refusal(&self) -> Option<String> {
        let line = |FieldError { field, message }: &FieldError| match field.as_str() {
            "" => message.clone(),
            field => format!("{field}: {message}"),
        };
        (!self.errors.is_empty()).then(|| Vec::from_iter(self.errors.iter().map(line)).join("; "))
    }
}

impl Admission<'_> {
    /// An error means that the plugin gave no verdict, and the failure policy decides.
    pub async fn judge(&self, request: &AdmissionRequest, log: &mut Vec<Line>) -> Result<Verdict, Fault> {
        if !self.applies(request) {
            return Ok(Verdict::default());
        }
        match self.call(request, log).await {
            // Mutation comes before the schema, whose refusal says more than a plugin's failure to read the object.
            Err(fault)
                if self.stage == Stage::Mutate && (fault.reason == Reason::Rejected || self.is_invalid(request)) =>
            {
                Ok(Verdict::default())
            }
            Err(fault) if fault.reason == Reason::Rejected => Ok(Verdict::refusing(one_line(&fault.message))),
            verdict => verdict,
        }
    }

    fn webhook(&self) -> &Webhook {
        &self.plugin.manifest.webhooks[self.webhook]
    }

    fn applies(&self, AdmissionRequest { operation, kind, object, old, .. }: &AdmissionRequest) -> bool {
        let webhook = self.webhook();
        let selector = &webhook.controller.subjects.labels;
        let is_selected = |object: &Value| {
            let labels = json!({"metadata": {"labels": object["metadata"]["labels"]}});
            object.is_object() && Object::parse(kind, &labels.to_string()).is_ok_and(|it| selector.matches(&it.labels))
        };
        webhook.kind().is(kind.group(), &kind.name)
            && webhook.operations_at(self.stage).contains(operation)
            && (selector.is_empty() || is_selected(object) || is_selected(old))
            && !(*operation == Operation::Update && is_bookkeeping(old, object))
    }

    fn is_invalid(&self, request: &AdmissionRequest) -> bool {
        let definitions = self.plugin.manifest.completed_crds();
        let mut versions = definitions.iter().flat_map(crd::versions);
        versions
            .any(|(resource, schema)| resource.kind == request.kind && schema::check(schema, &request.object).is_err())
    }

    async fn call(&self, request: &AdmissionRequest, log: &mut Vec<Line>) -> Result<Verdict, Fault> {
        let (plugin, webhook) = (self.plugin, self.webhook());
        let kind = webhook.kind();
        if request.kind != *kind && !plugin.manifest.defines(kind) {
            let cure = "apply the configuration that `peapod manifests` prints";
            return Err(Reason::NotServed.because(format!("it is for {kind}, and not {}: {cure}", request.kind)));
        }
        let mut whole = convert(plugin, request.object.clone(), kind, log).await?;
        let reader = Arc::new(self.reader(given(kind, &whole)?));
        // An old object that cannot be converted must not stand in the way of its repair.
        let old = match &request.old {
            Value::Null => None,
            old => convert(plugin, old.clone(), kind, log).await.and_then(|old| given(kind, &old)).ok(),
        };
        let old = old.map_or(Value::Null, |old| old.value());
        for secret in [&whole, &old].into_iter().filter(|_| kind.is_secret()) {
            reader.secrets.lock().learn(secret.get("data"), secret.get("stringData"));
        }

        let AdmissionRequest { operation, user, dry_run, .. } = request;
        let mut asker = json!({"username": "", "uid": "", "groups": [], "extra": {}});
        merge_patch(&mut asker, user);
        let rest = json!({"operation": operation, "oldObject": old, "user": asker, "dryRun": dry_run});
        let mut call = plugin.admission(reader.clone()).await;
        let answer = call.admit(self.stage, webhook.name(), &rest.to_string()).await;
        let lines = call.into_log();

        let secrets = std::mem::take(&mut *reader.secrets.lock());
        log.extend(lines.into_iter().map(|line| Line { text: secrets.redact(&line.text), ..line }));
        let verdict = answer.and_then(|answer| self.parse(&answer)).map_err(|fault| secrets.redact_fault(&fault))?;
        let mut verdict = redacted(verdict, &secrets);
        let edits = verdict.object.take().map(|mutated| edits(reader.object.value(), mutated));
        if let Some(edits) = edits.filter(|edits| *edits != json!({})) {
            merge_patch(&mut whole, &edits);
            let mutated = convert(plugin, whole, &request.kind, log).await;
            verdict.object =
                Some(mutated.map_err(|fault| Reason::InvalidPlan.because(format!("after mutate, {fault}")))?);
        }
        Ok(verdict)
    }

    fn reader(&self, object: Arc<Object>) -> Reader {
        let resource = self.plugin.manifest.hinted(self.webhook().kind()).into();
        Reader {
            plugin: self.plugin.clone(),
            webhook: self.webhook,
            target: Target { resource, key: object.key.clone() },
            object,
            world: self.world.clone(),
            outside: self.outside.clone(),
            now: self.outside.now(),
            secrets: Default::default(),
        }
    }

    fn parse(&self, answer: &str) -> Result<Verdict, Fault> {
        let invalid =
            |why: &str| Reason::InvalidPlan.because(format!("{} answered badly: {why}", self.stage.function()));
        match json::parse::<Verdict>(answer).map_err(|error| invalid(&error))? {
            Verdict { object: Some(_), .. } if self.stage == Stage::Validate => {
                Err(invalid("only mutate may change the object"))
            }
            Verdict { object: Some(object), .. } if !object.is_object() => Err(invalid("object: it is not an object")),
            verdict => Ok(verdict),
        }
    }
}

/// Whether an update changes only what controllers and the server keep on an object for themselves. Such a write is never
/// judged, so an object that a webhook has come to dislike can still be paused, migrated and let go.
pub fn is_bookkeeping(old: &Value, new: &Value) -> bool {
    fn content(object: &Value) -> [BTreeMap<&String, &Value>; 3] {
        let is_hosts = |key: &str| marks::is_holder(key) || key == marks::PAUSED;
        [
            schema::members(object).filter(|(name, _)| *name != "metadata").collect(),
            schema::members(&object["metadata"]["labels"]).collect(),
            schema::members(&object["metadata"]["annotations"]).filter(|(key, _)| !is_hosts(key)).collect(),
        ]
    }
    content(old) == content(new)
}

/// An object as a plugin sees it.
fn given(kind: &Kind, object: &Value) -> Result<Arc<Object>, Fault> {
    let malformed = |_| Reason::Rejected.because("its metadata is malformed");
    Ok(status::as_given(&Object::parse(kind, &object.to_string()).map_err(malformed)?.into(), kind))
}

/// What `mutate` has changed, of what it may, as a merge patch.
fn edits(before: Value, after: Value) -> Value {
    let editable = |object: Value| {
        let Value::Object(mut object) = object else { return Value::Null };
        drop_nulls(&mut object);
        object.retain(|name, _| name != "apiVersion" && name != "kind");
        let mut metadata = std::mem::take(object_at(&mut object, "metadata"));
        for field in ["annotations", "labels"] {
            let own = std::mem::take(object_at(&mut metadata, field)).into_iter();
            let own = Members::from_iter(own.filter(|(key, _)| !marks::is_reserved(key)));
            object_at(&mut object, "metadata").insert(field.into(), own.into());
        }
        object.into()
    };
    patch_between(&editable(before), &editable(after))
}

fn redacted(Verdict { errors, warnings, object }: Verdict, secrets: &Secrets) -> Verdict {
    let clean = |text: &str| one_line(&cut(&secrets.redact_message(text), MESSAGE_BYTES));
    let error = |error: &FieldError| FieldError { field: clean(&error.field), message: clean(&error.message) };
    Verdict {
        errors: errors.iter().take(MOST_MESSAGES).map(error).collect(),
        warnings: warnings.iter().take(MOST_MESSAGES).map(|warning| clean(warning)).collect(),
        object,
    }
}
