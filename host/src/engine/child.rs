//! Turns what a plugin passed to `ensure` into the object that the host applies.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{
    Permitted,
    gate::{Gate, Verb},
};
use crate::model::{
    ChildOptions, Fault, Key, Kind, LAST_APPLIED, Object, Owner, Prune, Reason, Reference, Target, Update,
    json::{Members, drop_nulls, object_at},
    marks,
    text::{cut, digest},
};

/// A child that should exist.
pub struct Child {
    pub target: Permitted<Target>,
    /// The whole object, with the host's marks.
    pub body: Value,
    pub update: Update,
    pub adopt: bool,
    /// What the cache holds under this name with the owner's label.
    pub live: Option<Arc<Object>>,
}

/// Metadata that the server or the host sets. Plugins copy whole objects, so it is dropped, not refused.
const NOT_THE_PLUGINS: [&str; 10] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

impl Child {
    pub(super) async fn check(
        gate: &Gate<'_>,
        owner: &Owner,
        subject: &Object,
        mut body: Members,
        options: ChildOptions,
    ) -> Result<Self, Fault> {
        drop_nulls(&mut body);
        let target = gate.object(Verb::Own, &reference(&body)?).await?;
        let invalid = |cause: &str| Reason::InvalidPlan.because(format!("{} {cause}", *target));
        if target.identity() == owner.subject.identity() {
            return Err(invalid("is the subject, and cannot be its own child: give the child another name"));
        }
        tidy(&mut body, &target).map_err(|cause| invalid(&cause))?;

        let prune = options.prune.unwrap_or_else(|| default_prune(target.kind()));
        let home = &owner.subject.key.namespace;
        let in_scope = home.is_none() || *home == target.key.namespace;
        if prune == Prune::AfterFinalize || (prune == Prune::Delete && !in_scope) {
            return Err(invalid(
                r#"needs a finalizer, which this version of Peapod does not provide yet: use "prune": "keep""#,
            ));
        }

        let mut body = Value::Object(body);
        body.sort_all_objects();
        let applied = format!("{}.{}", place_digest(&target), content_digest(&body, target.kind()));
        let metadata = &mut body["metadata"];
        metadata["labels"][marks::OWNER] = (*owner.id).into();
        metadata["annotations"][marks::MANAGED_BY] = owner.describe().into();
        metadata["annotations"][marks::APPLIED] = applied.into();
        match prune.mark() {
            Some(mark) => metadata["annotations"][marks::PRUNE] = mark.into(),
            None => metadata["ownerReferences"] = json!([controller_reference(&owner.subject, subject)]),
        }
        Ok(Self { target, body, update: options.update, adopt: options.adopt, live: None })
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][key].as_str()
    }

    pub fn owner_reference(&self) -> Option<&Value> {
        self.body["metadata"]["ownerReferences"].get(0)
    }
}

fn reference(body: &Members) -> Result<Reference, Fault> {
    let text = |name: &str| body.get(name).and_then(Value::as_str);
    let (Some(api_version), Some(kind)) = (text("apiVersion"), text("kind")) else {
        return Err(Reason::InvalidPlan.because("a planned child lacks apiVersion or kind: give it both"));
    };
    let metadata = body.get("metadata").unwrap_or(&Value::Null);
    let (Some(name), true) = (metadata["name"].as_str(), metadata.get("namespace").is_none_or(Value::is_string)) else {
        let advice = "generateName would make a new one on every call, so derive the name from the subject's";
        let problem = "needs metadata.name, and any namespace, as text";
        return Err(Reason::InvalidPlan.because(format!("a planned {} {problem}: {advice}", cut(kind, 100))));
    };
    Ok(Reference { kind: Kind::new(api_version, kind), key: Key::new(metadata["namespace"].as_str(), name) })
}

fn tidy(body: &mut Members, target: &Target) -> Result<(), String> {
    if target.resource.has_status {
        body.remove("status");
    }
    if target.kind().is_secret() {
        fold_string_data(body)?;
    }
    let metadata = object_at(body, "metadata");
    metadata.retain(|name, _| name != "namespace" && !NOT_THE_PLUGINS.contains(&name.as_str()));
    metadata.extend(target.key.namespace.as_deref().map(|namespace| ("namespace".to_owned(), namespace.into())));
    for field in ["labels", "annotations"] {
        match metadata.entry(field).or_insert(json!({})) {
            Value::Object(members) => members.retain(|key, _| !marks::is_reserved(key) && key != LAST_APPLIED),
            _ => return Err(format!("has metadata.{field} that is not an object")),
        }
    }
    if let Some(Value::Array(finalizers)) = metadata.get_mut("finalizers") {
        finalizers.retain(|name| !name.as_str().is_some_and(marks::is_reserved));
    }
    Ok(())
}

/// `stringData` is write-only, so a key dropped from it would stay in the Secret for ever.
/// Values are checked here because the server's refusal would quote them.
fn fold_string_data(secret: &mut Members) -> Result<(), String> {
    let mut data = Members::new();
    for field in ["data", "stringData"] {
        let members = match secret.remove(field) {
            Some(Value::Object(members)) => members,
            Some(_) => return Err(format!("has {field} that is not an object")),
            None => continue,
        };
        for (key, value) in members {
            let wrong = |what: &str| format!("has a value for {field}.{} that is not {what}", cut(&key, 253));
            let encoded = match (field, value.as_str().ok_or_else(|| wrong("text"))?) {
                ("data", text) => {
                    let bytes = STANDARD.decode(text.replace(['\r', '\n'], ""));
                    STANDARD.encode(bytes.map_err(|_| wrong("base64: put plain text in stringData"))?)
                }
                (_, text) => STANDARD.encode(text),
            };
            data.insert(key, encoded.into());
        }
    }
    secret.extend((!data.is_empty()).then(|| ("data".to_owned(), data.into())));
    Ok(())
}

/// Deleting one of these destroys data.
fn default_prune(kind: &Kind) -> Prune {
    if kind.is("", "PersistentVolumeClaim") || kind.is("", "Namespace") { Prune::Keep } else { Prune::Delete }
}

/// Ties the marks to one name, which tells a restored child from a copy of its marks.
fn place_digest(target: &Target) -> String {
    digest(&target.identity())[..8].to_owned()
}

/// A Secret's values are left out: whoever can read its metadata could test guesses against them.
fn content_digest(body: &Value, kind: &Kind) -> String {
    if !kind.is_secret() {
        return digest(&body.to_string());
    }
    let mut shape = body.clone();
    shape
        .get_mut("data")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .for_each(|(_, value)| *value = Value::Null);
    digest(&shape.to_string())
}

fn controller_reference(target: &Target, subject: &Object) -> Value {
    json!({
        "apiVersion": *target.kind().api_version,
        "kind": *target.kind().name,
        "name": *target.key.name,
        "uid": subject.uid,
        "controller": true,
        "blockOwnerDeletion": true,
    })
}
