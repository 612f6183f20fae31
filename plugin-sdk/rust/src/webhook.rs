//! Functions that judge and edit writes, with the kinds that they may read.

use std::rc::Rc;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Admission, Grant, Kind, Operation, Result, Selector,
    admission::{Answer, Review},
    host::{Host, push, to_json},
};

/// Sees the writes to one kind before they are stored. It may read, and it plans nothing.
///
/// ```
/// # use peapod_sdk::prelude::*;
/// const SITE: Kind = Kind::new("example.com/v1", "Site");
///
/// #[derive(Serialize, Deserialize)]
/// struct Site {
///     pages: Option<String>,
/// }
///
/// fn mutate(admission: &mut Admission<Site>) -> Result {
///     admission.spec.pages.get_or_insert("pages".into());
///     Ok(())
/// }
///
/// fn validate(admission: &Admission<Site>) -> Result {
///     if let Some(name) = &admission.spec.pages
///         && admission.get(CONFIG_MAP, name).is_none()
///     {
///         admission.refuse("spec.pages", format!("there is no ConfigMap {name}"));
///     }
///     Ok(())
/// }
///
/// plugin!(Webhook::new(SITE).mutate(mutate).validate(validate).reads(CONFIG_MAP));
///
/// let mutated = peapod_sdk::testing::Given::spec(json!({})).mutate(mutate).object;
/// let validated = peapod_sdk::testing::Given::subject(mutated).validate(validate);
/// assert_eq!(validated.errors, ["spec.pages: there is no ConfigMap pages"]);
/// ```
pub struct Webhook {
    pub(crate) name: String,
    pub(crate) validate: Option<Handler>,
    pub(crate) mutate: Option<Handler>,
    /// A function, so that a plugin with no webhook carries no code to describe one.
    pub(crate) manifest: fn(&Self) -> Result<Value, String>,
    kind: Kind,
    labels: Option<Result<String>>,
    operations: Option<Vec<Operation>>,
    failure_policy: Option<FailurePolicy>,
    reads: Vec<Grant>,
}

/// From the request to the answer, both as JSON.
pub(crate) type Handler = Box<dyn Fn(Rc<dyn Host>, &str) -> Result<String, String>>;

/// What the API server does with a write when the webhook gives no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum FailurePolicy {
    /// It refuses the write. The default on the plugin's own kinds.
    Fail,
    /// It goes on without the webhook. The default on other kinds.
    Ignore,
}

fn handler(answer: impl Fn(Rc<dyn Host>, Review) -> Answer + 'static) -> Option<Handler> {
    Some(Box::new(move |host, request| {
        let review = serde_json::from_str(request).map_err(|error| format!("cannot read the request: {error}"))?;
        Ok(to_json(&answer(host, review)))
    }))
}

impl Webhook {
    /// A webhook for one of the plugin's own kinds, or for any other. Give it at least one function.
    pub fn new(kind: Kind) -> Self {
        Self {
            name: kind.name.to_ascii_lowercase(),
            validate: None,
            mutate: None,
            manifest: Self::describe,
            kind,
            labels: None,
            operations: None,
            failure_policy: None,
            reads: Vec::new(),
        }
    }

    /// Judges each write, after the schema has. An error that the function returns refuses the write,
    /// and so does a spec that does not fit the type.
    pub fn validate<Spec: DeserializeOwned + 'static>(self, validate: fn(&Admission<Spec>) -> Result) -> Self {
        Self { validate: handler(move |host, review| Admission::validate(host, review, validate)), ..self }
    }

    /// Edits each object, through [`Admission::spec`] or [`Admission::object`]. Only what it changes is written,
    /// so fields that the type does not know survive.
    ///
    /// It runs before the schema is checked, and is skipped for a spec that does not fit the type.
    pub fn mutate<Spec>(self, mutate: fn(&mut Admission<Spec>) -> Result) -> Self
    where
        Spec: Serialize + DeserializeOwned + 'static,
    {
        Self { mutate: handler(move |host, review| Admission::mutate(host, review, mutate)), ..self }
    }

    /// The default is the kind in lower case.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// It may read this kind, beside its own.
    pub fn reads(mut self, kind: impl Into<Grant>) -> Self {
        self.reads.push(kind.into());
        self
    }

    /// It sees only writes to objects that have these labels, before or after.
    pub fn when_labelled(self, selector: &Selector) -> Self {
        Self { labels: Some(selector.text()), ..self }
    }

    /// The default is `Create` and `Update`. A `Delete` is only validated.
    pub fn operations(self, operations: &[Operation]) -> Self {
        Self { operations: Some(operations.into()), ..self }
    }

    pub fn failure_policy(self, policy: FailurePolicy) -> Self {
        Self { failure_policy: Some(policy), ..self }
    }

    fn describe(&self) -> Result<Value, String> {
        let (validate, mutate) = (self.validate.is_some(), self.mutate.is_some());
        let mut manifest =
            json!({"name": self.name, "for": self.kind.manifest(), "validate": validate, "mutate": mutate});
        if let Some(labels) = self.labels.clone() {
            manifest["for"]["labels"] = labels.map_err(|stop| stop.to_string())?.into();
        }
        if let Some(operations) = &self.operations {
            manifest["operations"] = json!(operations);
        }
        if let Some(policy) = self.failure_policy {
            manifest["failurePolicy"] = json!(policy);
        }
        self.reads.iter().for_each(|grant| push(&mut manifest["reads"], grant.manifest()));
        Ok(manifest)
    }
}
