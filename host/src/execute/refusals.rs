//! What can still be done, or said, when the server refuses to update a child.

use serde_json::{Value, json};

use super::{Failure, writer::Writer};
use crate::{
    engine::Child,
    model::{Fault, Object, Reason},
};

/// An apply that drops the last member of an object leaves null there, which a custom kind's schema refuses.
/// This is the merge patch that empties those objects instead, if that is what happened.
pub fn emptying_patch(child: &Child, live: &Object, failure: &Failure) -> Option<Value> {
    fn within(planned: &Value, live: &Value, path: &str, refusal: &str) -> Option<Value> {
        let (planned, members) = (planned.as_object()?, live.as_object()?);
        let is_refused = || {
            [' ', '[']
                .map(|start| format!(r#"{start}{path}: Invalid value: "null""#))
                .iter()
                .any(|named| refusal.contains(named))
        };
        let patch: Value = match planned.is_empty() && is_refused() {
            true => members.keys().map(|name| (name, Value::Null)).collect(),
            false => {
                let inner = |name: &str| format!("{path}.{name}").trim_start_matches('.').to_owned();
                planned
                    .iter()
                    .filter_map(|(name, value)| Some((name, within(value, &live[name], &inner(name), refusal)?)))
                    .collect()
            }
        };
        (patch != json!({})).then_some(patch)
    }
    within(&child.body, &live.value(), "", Some(failure).filter(|failure| failure.code == Some(422))?.message.as_str())
}

/// Kinds word their fixed fields in many ways, so the server is asked whether it would take the child as a new one.
pub async fn explain(writer: &Writer<'_>, child: &Child, failure: &Failure) -> Fault {
    let (target, fault) = (&*child.target, failure.fault(format_args!("update {}", *child.target)));
    let is_invalid = fault.reason == Reason::Rejected && failure.code == Some(422);
    if !is_invalid || writer.dry_run_create(&child.target, &child.body).await.is_err() {
        return fault;
    }
    let advice = r#"delete it, or have the plugin set "update": "recreate""#;
    Reason::Rejected.because(format!("cannot update {target}: {}; {advice}", failure.message))
}
