//! The API server's URLs. Names and parameters are escaped here, and nowhere else.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::{Resource, Target};

pub(super) const JSON: &str = "application/json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(super) struct Path {
    path: String,
    query: String,
}

impl Path {
    pub fn group_version(api_version: &str) -> Self {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        Self { path: format!("/{root}/{api_version}"), query: String::new() }
    }

    pub fn collection(resource: &Resource, namespace: Option<&str>) -> Self {
        let root = Self::group_version(&resource.kind.api_version);
        match namespace {
            Some(namespace) => root.join("namespaces").join(namespace).join(&resource.plural),
            None => root.join(&resource.plural),
        }
    }

    /// An object, or one of its subresources, such as `status`.
    pub fn object(target: &Target, subresource: Option<&str>) -> Self {
        let object = Self::collection(&target.resource, target.key.namespace.as_deref()).join(&target.key.name);
        subresource.into_iter().fold(object, Self::join)
    }

    pub fn param(mut self, name: &str, value: impl Display) -> Self {
        self.query.extend([if self.query.is_empty() { "?" } else { "&" }, name, "="]);
        self.query.extend(utf8_percent_encode(&value.to_string(), ESCAPED));
        self
    }

    pub fn into_string(self) -> String {
        self.path + &self.query
    }

    fn join(mut self, segment: &str) -> Self {
        self.path.push('/');
        self.path.extend(utf8_percent_encode(segment, ESCAPED));
        self
    }
}
