//! Objects that a plugin reads.

use std::ops::{Deref, DerefMut};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Result, Stop, merge};

/// A Kubernetes object. Index it like JSON, as in `object["status"]["replicas"]`, or
/// [`parse`](Self::parse) it into a struct with the fields that you need.
#[derive(Clone, Debug, PartialEq)]
pub struct Object(Value);

impl Object {
    pub fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// `None` for a cluster-scoped object.
    pub fn namespace(&self) -> Option<&str> {
        self["metadata"]["namespace"].as_str()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    /// For a [`Webhook::mutate`](crate::Webhook::mutate). Anywhere else it changes only this copy.
    pub fn set_label(&mut self, key: &str, value: &str) {
        self["metadata"]["labels"][key] = value.into();
    }

    /// Like [`set_label`](Self::set_label).
    pub fn set_annotation(&mut self, key: &str, value: &str) {
        self["metadata"]["annotations"][key] = value.into();
    }

    /// Whether its deletion has begun.
    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    /// What names this object, with `fields` added: the argument for [`Context::amend`](crate::Context::amend).
    pub fn with_only(&self, fields: Value) -> Value {
        let metadata = json!({"name": self.name(), "namespace": self.namespace()});
        merge(json!({"apiVersion": self["apiVersion"], "kind": self["kind"], "metadata": metadata}), &fields)
    }

    /// The condition of this type in the object's status.
    pub fn condition(&self, name: &str) -> Option<&Value> {
        self["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == name)
    }

    /// A value of a ConfigMap or, decoded, of a Secret. `None` if it is missing or is not text.
    pub fn data(&self, key: &str) -> Option<String> {
        let stored = self["data"][key].as_str()?;
        if self["kind"] == "Secret" {
            String::from_utf8(STANDARD.decode(stored).ok()?).ok()
        } else {
            Some(stored.to_owned())
        }
    }

    /// The whole object as a type of yours. The k8s-openapi types work, but the code that parses
    /// one adds up to a megabyte to the plugin.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.0, &format!("{} {}", self["kind"].as_str().unwrap_or("object"), self.name()))
    }

    /// The object's `spec` as a type of yours. One that does not fit stalls, with the field's path.
    pub fn spec<T: DeserializeOwned>(&self) -> Result<T> {
        parse(self.get("spec").unwrap_or(&Value::Object(Default::default())), "spec")
    }
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value, what: &str) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| Stop::Stalled(format!("cannot use {what}: {error}")))
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        object.0
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}
