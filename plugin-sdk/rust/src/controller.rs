//! A reconcile function, with the kinds that it may touch.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    Context, Crd, Kind, Result, Selector, State,
    crd::Definition,
    host::{Host, push},
};

/// Reconciles every object of one kind. The host refuses whatever it has not declared.
pub struct Controller {
    pub(crate) name: String,
    pub(crate) definition: Option<Definition>,
    pub(crate) reconcile: Function,
    pub(crate) finalize: Option<Function>,
    kind: Kind,
    /// As text, so that a plugin with no selector carries no code to write one.
    labels: Option<Result<String>>,
    annotations: Vec<&'static str>,
    states: Value,
    grants: Vec<(&'static str, Grant)>,
}

pub(crate) type Function = Box<dyn Fn(Rc<dyn Host>) -> Result>;

/// A kind that a controller or a webhook may touch, and where.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    kind: Kind,
    any_namespace: bool,
    status: bool,
}

impl From<Kind> for Grant {
    fn from(kind: Kind) -> Self {
        Self { kind, any_namespace: false, status: false }
    }
}

impl Kind {
    /// Lets a namespaced subject reach this kind outside its own namespace.
    /// Whoever can edit a subject can then aim the plugin at any namespace.
    pub fn in_any_namespace(self) -> Grant {
        Grant { any_namespace: true, ..self.into() }
    }

    /// Lets [`Controller::amends`] reach the kind's status too.
    pub fn with_status(self) -> Grant {
        Grant::from(self).with_status()
    }
}

impl Grant {
    /// See [`Kind::with_status`].
    pub fn with_status(self) -> Self {
        Self { status: true, ..self }
    }

    pub(crate) fn manifest(&self) -> Value {
        let mut entry = self.kind.manifest();
        for (flag, set) in [("anyNamespace", self.any_namespace), ("status", self.status)] {
            if set {
                entry[flag] = true.into();
            }
        }
        entry
    }
}

fn erase<Spec: DeserializeOwned + 'static, Status: 'static>(
    function: fn(&Context<Spec, Status>) -> Result,
) -> Function {
    Box::new(move |host| function(&Context::new(host)?))
}

impl Controller {
    /// A controller for a kind of the plugin's own, whose CRD comes from the function's types.
    pub fn new<Spec, Status>(crd: Crd<Spec, Status>, reconcile: fn(&Context<Spec, Status>) -> Result) -> Self
    where
        Spec: DeserializeOwned + JsonSchema + 'static,
        Status: JsonSchema + 'static,
    {
        let controller = Self::existing(crd.definition.kind, reconcile);
        Self { definition: Some(crd.definition), ..controller }
    }

    /// A controller for a kind that something else defines.
    pub fn existing<Spec, Status>(kind: Kind, reconcile: fn(&Context<Spec, Status>) -> Result) -> Self
    where
        Spec: DeserializeOwned + 'static,
        Status: 'static,
    {
        Self {
            name: kind.name.to_ascii_lowercase(),
            definition: None,
            reconcile: erase(reconcile),
            finalize: None,
            kind,
            labels: None,
            annotations: Vec::new(),
            states: Value::Null,
            grants: Vec::new(),
        }
    }

    /// Runs in place of `reconcile` once the subject is being deleted, or no longer matches.
    /// The subject is held until it returns `Ok(())`.
    pub fn finalizer<Spec: DeserializeOwned + 'static, Status: 'static>(
        self,
        finalize: fn(&Context<Spec, Status>) -> Result,
    ) -> Self {
        Self { finalize: Some(erase(finalize)), ..self }
    }

    /// Only objects with these labels are subjects. One that stops matching is released.
    pub fn when_labelled(self, selector: &Selector) -> Self {
        Self { labels: Some(selector.text()), ..self }
    }

    /// Only objects with this annotation are subjects. One that loses it is released.
    pub fn when_annotated(mut self, key: &'static str) -> Self {
        self.annotations.push(key);
        self
    }

    /// Declares the state machine that [`states!`](crate::states!) made.
    pub fn states<S: State>(mut self) -> Self {
        for state in S::ALL {
            self.states[state.name()] = state.successors().iter().map(|next| next.name()).collect();
        }
        self
    }

    /// The default is the kind in lower case. Children belong to this name, so do not change it later.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// It may have children of this kind, and read the kind.
    pub fn owns(self, kind: impl Into<Grant>) -> Self {
        self.grant("owns", kind.into())
    }

    /// It may read this kind.
    pub fn reads(self, kind: impl Into<Grant>) -> Self {
        self.grant("reads", kind.into())
    }

    /// It may set fields on objects of this kind that are not its children, and read the kind.
    pub fn amends(self, kind: impl Into<Grant>) -> Self {
        self.grant("amends", kind.into())
    }

    /// It may delete objects of this kind that are not its children, and read the kind.
    pub fn removes(self, kind: impl Into<Grant>) -> Self {
        self.grant("removes", kind.into())
    }

    fn grant(mut self, list: &'static str, grant: Grant) -> Self {
        self.grants.push((list, grant));
        self
    }

    pub(crate) fn manifest(&self) -> Result<Value, String> {
        let mut manifest =
            json!({"name": self.name, "for": self.kind.manifest(), "finalizer": self.finalize.is_some()});
        if let Some(labels) = self.labels.clone() {
            manifest["for"]["labels"] = labels.map_err(|stop| stop.to_string())?.into();
        }
        if !self.annotations.is_empty() {
            manifest["for"]["annotations"] = self.annotations.as_slice().into();
        }
        if !self.states.is_null() {
            manifest["states"] = self.states.clone();
        }
        for (list, grant) in &self.grants {
            push(&mut manifest[list], grant.manifest());
        }
        Ok(manifest)
    }
}
