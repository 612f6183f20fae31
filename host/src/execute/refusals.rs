//! What can still be done, or said, when the server refuses a child.

use serde_json::{Value, json};

use super::writer::Writer;
use crate::{
    client::{ApiError, ErrorKind},
    engine::{Child, Decision},
    model::{Fault, Object, Reason},
};

/// An apply that drops the last member of an object leaves null there, which a custom kind's schema refuses.
/// This is the merge patch that empties those objects instead, if that is what happened.
pub fn emptying_patch(child: &Child, live: &Object, error: &ApiError) -> Option<Value> {
    fn within(planned: &Value, live: &Value, path: &str, error: &ApiError) -> Option<Value> {
        let (planned, members) = (planned.as_object()?, live.as_object()?);
        let is_refused = || error.causes.iter().any(|cause| cause.field == path);
        let patch: Value = match planned.is_empty() && !path.is_empty() && is_refused() {
            true => members.keys().map(|name| (name, Value::Null)).collect(),
            false => {
                let inner = |name: &str| format!("{path}.{name}").trim_start_matches('.').to_owned();
                planned
                    .iter()
                    .filter_map(|(name, value)| Some((name, within(value, &live[name], &inner(name), error)?)))
                    .collect()
            }
        };
        (patch != json!({})).then_some(patch)
    }
    within(&child.body, &live.value(), "", Some(error).filter(|error| error.kind == ErrorKind::Invalid)?)
}

/// Kinds word their fixed fields in many ways, so the server is asked whether it would take the child as a new one.
pub async fn explain_update(writer: &Writer<'_>, child: &Child, error: &ApiError) -> Fault {
    let target = &*child.target;
    let fault = error.fault(format_args!("update {target}"));
    let is_invalid = fault.reason == Reason::Rejected && error.code == Some(422);
    if !is_invalid || writer.dry_run_create(&child.target, &child.body).await.is_err() {
        return fault;
    }
    let advice = r#"delete it, or have the plugin set "update": "recreate""#;
    Reason::Rejected.because(format!("cannot update {target}: {}; {advice}", error.message))
}

/// A namespace that is being deleted takes no new objects.
pub fn explain_create(decision: &Decision, child: &Child, error: &ApiError) -> Fault {
    let target = &*child.target;
    if error.kind != ErrorKind::NamespaceTerminating {
        return error.fault(format_args!("create {target}"));
    }
    let reason = match decision.seen.terminating {
        // Its deletion waits for this child, so someone has to step in.
        true => Reason::Forbidden,
        // The subject is next, and there is no one to tell.
        false if target.key.namespace == decision.target.key.namespace => return Fault::superseded(),
        false => Reason::Terminating,
    };
    reason.because(format!("cannot create {target}: its namespace is being terminated"))
}
