//! What a reconcile talks to: the real host in WebAssembly, or a stand-in in unit tests.

use std::time::Duration;

use crate::{
    Kind, Object, Options, Selector,
    http::{Failure, Request, Response},
};

/// One condition of the subject.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Condition {
    pub name: String,
    /// `None` is Unknown.
    pub holds: Option<bool>,
    pub reason: String,
    pub message: String,
}

/// A Kubernetes Event about the subject.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    pub severity: Severity,
    pub reason: String,
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Normal,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// The contract's imports. A namespace of `None` is the subject's.
pub(crate) trait Host {
    fn subject(&self) -> Object;
    fn children(&self, api_version: &str, kind: &str) -> Vec<Object>;
    fn get(&self, kind: Kind, namespace: Option<&str>, name: &str) -> Option<Object>;
    /// The selector comes as `text` too, so that a plugin that never selects carries no code to write one.
    fn select(&self, kind: Kind, namespace: Option<&str>, selector: &Selector, text: &str) -> Vec<Object>;
    fn served(&self, kind: Kind) -> bool;
    fn settings(&self) -> Object;
    fn now(&self) -> Duration;
    fn random(&self, count: u32) -> Vec<u8>;

    fn ensure(&self, child: &str, options: Options);
    fn keep(&self, kind: Kind, namespace: Option<&str>, name: &str);
    fn amend(&self, fields: &str, force: bool);
    fn remove(&self, object: &Object, grace_seconds: Option<u32>);
    fn enter(&self, state: &str);
    fn set_status(&self, status: &str);
    fn set_condition(&self, condition: Condition);
    fn event(&self, event: Event);
    fn wake_after(&self, delay: Duration);
    fn log(&self, level: Level, message: &str);

    fn send(&self, request: Request) -> Result<Response, Failure>;
    fn note(&self, key: &str) -> Option<String>;
    fn put_note(&self, key: &str, value: Option<&str>);
}

/// Only a map with keys that are not text can fail, which is a bug in the plugin.
#[track_caller]
#[expect(clippy::expect_used, reason = "a panic shows the author's line")]
pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the value cannot be written as JSON")
}

/// Adds to a list that is left out for as long as it is empty.
pub(crate) fn push(list: &mut serde_json::Value, item: serde_json::Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = serde_json::Value::Array(vec![item]),
    }
}
