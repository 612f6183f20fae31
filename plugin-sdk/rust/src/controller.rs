//! A reconcile function, with the kinds that it may touch.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Context, Crd, Kind, Result, crd::Definition, host::Host};

/// Reconciles every object of one kind. The host refuses whatever it has not declared.
pub struct Controller {
    pub(crate) name: String,
    pub(crate) definition: Option<Definition>,
    pub(crate) reconcile: Function,
    kind: Kind,
    grants: Vec<(&'static str, Grant)>,
}

type Function = Box<dyn Fn(Rc<dyn Host>) -> Result>;

/// A kind that a controller may touch, and where.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    kind: Kind,
    any_namespace: bool,
}

impl From<Kind> for Grant {
    fn from(kind: Kind) -> Self {
        Self { kind, any_namespace: false }
    }
}

impl Kind {
    /// Lets a namespaced subject reach this kind outside its own namespace.
    /// Whoever can edit a subject can then aim the plugin at any namespace.
    pub fn in_any_namespace(self) -> Grant {
        Grant { any_namespace: true, ..self.into() }
    }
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
        let reconcile = Box::new(move |host| reconcile(&Context::new(host)?));
        Self { name: kind.name.to_ascii_lowercase(), definition: None, reconcile, kind, grants: Vec::new() }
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

    fn grant(mut self, list: &'static str, grant: Grant) -> Self {
        self.grants.push((list, grant));
        self
    }

    pub(crate) fn manifest(&self) -> Value {
        let entry = |kind: Kind| json!({"apiVersion": kind.api_version, "kind": kind.name});
        let mut manifest = json!({"name": self.name, "for": entry(self.kind), "owns": [], "reads": []});
        for (list, grant) in &self.grants {
            let mut entry = entry(grant.kind);
            if grant.any_namespace {
                entry["anyNamespace"] = true.into();
            }
            manifest[list].as_array_mut().into_iter().for_each(|list| list.push(entry.take()));
        }
        manifest
    }
}
