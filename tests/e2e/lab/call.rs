//! A request to the API server, in its own terms.

use std::time::Instant;

use bytes::Bytes;

use super::Value;

#[derive(Clone, Debug)]
pub struct Call {
    pub verb: &'static str,
    /// Empty for the core group.
    pub group: String,
    /// With any subresource, and empty for discovery.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub query: String,
    pub body: Value,
    pub at: Instant,
}

impl Call {
    pub fn of(request: &http::Request<Bytes>) -> Self {
        let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
        let parts = Vec::from_iter(path.split('/').skip(if path.starts_with("/api/") { 3 } else { 4 }));
        let (namespace, parts) = match &parts[..] {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            parts => ("", parts),
        };
        let part = |index: usize| parts.get(index).copied().unwrap_or_default();
        let verb = match request.method().as_str() {
            "GET" if query.contains("watch=true") => "watch",
            "GET" if parts.len() == 1 => "list",
            "GET" => "get",
            "POST" => "create",
            "PUT" => "update",
            "PATCH" => "patch",
            _ => "delete",
        };
        Self {
            verb,
            group: path.strip_prefix("/apis/").and_then(|rest| rest.split('/').next()).unwrap_or_default().into(),
            resource: format!("{}/{}", part(0), part(2)).trim_end_matches('/').to_owned(),
            namespace: namespace.into(),
            name: part(1).into(),
            query: query.into(),
            body: serde_json::from_slice(request.body()).unwrap_or_default(),
            at: Instant::now(),
        }
    }

    /// As in `patch configmaps`.
    pub fn is(&self, request: &str) -> bool {
        request.split_once(' ') == Some((self.verb, &self.resource))
    }

    pub fn is_write(&self) -> bool {
        let is_question = self.resource.ends_with("reviews") || self.query.contains("dryRun");
        !["get", "list", "watch"].contains(&self.verb) && !is_question
    }
}
