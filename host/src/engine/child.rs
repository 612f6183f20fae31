//! Turns what a plugin passed to `ensure` into the object that the host applies.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Permitted, body, gate::Verb, reads::Reader};
use crate::model::{
    ChildOptions, Fault, Kind, Object, Prune, Reason, Target, Update,
    json::{Members, drop_nulls, object_at},
    marks,
    text::digest,
};

/// A child that should exist.
pub struct Child {
    pub target: Permitted<Target>,
    /// The whole object, with the host's marks.
    pub body: Value,
    pub update: Update,
    pub prune: Prune,
    pub adopt: bool,
    /// What the cache holds under this name with the owner's label.
    pub live: Option<Arc<Object>>,
}

impl Child {
    pub(super) async fn check(
        reader: &Reader,
        mut body: Members,
        options: ChildOptions,
        leaving: bool,
    ) -> Result<Self, Fault> {
        let (owner, subject) = (&reader.case.owner, &reader.case.subject);
        drop_nulls(&mut body);
        let target = reader.gate().object(Verb::Own, &body::reference(&body)?).await?;
        if target.identity() == owner.subject.identity() {
            return Err(Reason::InvalidPlan
                .because(format!("{} is the subject, and cannot be its own child: use amend", *target)));
        }
        if target.resource.has_status {
            body.remove("status");
        }
        body::tidy(&mut body, &target)?;
        for field in ["labels", "annotations"] {
            object_at(object_at(&mut body, "metadata"), field);
        }

        let mut body = Value::Object(body);
        body.sort_all_objects();
        let applied = format!("{}.{}", place_digest(&target), content_digest(&body, target.kind()));
        let metadata = &mut body["metadata"];
        metadata["labels"][marks::OWNER] = (*owner.id).into();
        metadata["annotations"][marks::MANAGED_BY] = owner.describe().into();
        metadata["annotations"][marks::APPLIED] = applied.into();
        let prune = match options.prune.unwrap_or_else(|| default_prune(target.kind())) {
            // The garbage collector would take it at once.
            Prune::Delete if leaving => Prune::AfterFinalize,
            prune => prune,
        };
        match prune.mark() {
            Some(mark) => metadata["annotations"][marks::PRUNE] = mark.into(),
            None if owner.can_reference(&target.key) => {
                metadata["ownerReferences"] = json!([controller_reference(&owner.subject, subject)])
            }
            None => {}
        }
        Ok(Self { target, body, update: options.update, prune, adopt: options.adopt, live: None })
    }

    /// Whether the host, and not the garbage collector, must delete it with the subject.
    pub fn needs_finalizer(&self) -> bool {
        self.prune != Prune::Keep && self.owner_reference().is_none()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][key].as_str()
    }

    /// Whether `live` was last given this plan. A Secret's values are not compared.
    pub(crate) fn has_plan_of(&self, live: &Object) -> bool {
        live.metadata().annotations.get(marks::APPLIED).map(String::as_str) == self.annotation(marks::APPLIED)
    }

    pub fn owner_reference(&self) -> Option<&Value> {
        self.body["metadata"]["ownerReferences"].get(0)
    }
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

pub fn controller_reference(target: &Target, subject: &Object) -> Value {
    json!({
        "apiVersion": *target.kind().api_version,
        "kind": *target.kind().name,
        "name": *target.key.name,
        "uid": subject.uid,
        "controller": true,
        "blockOwnerDeletion": true,
    })
}
