//! What can still be done, or said, when the server refuses a child.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{advice, conflicts, replacement, writer::Writer};
use crate::{
    client::{ApiError, ApiResult, ErrorKind},
    engine::{Child, Decision},
    model::{Fault, Object, Reason},
};

pub enum Remedy {
    /// The child, made ready for another apply.
    Prepared(Arc<Object>),
    NoneNeeded,
}

/// For an apply that failed validation. If nothing helps, the refusal comes back, with any advice.
pub async fn remedy(writer: &mut Writer<'_>, child: &Child, live: &Object, refusal: ApiError) -> ApiResult<Remedy> {
    if let Some(patch) = emptying_patch(child, live, &refusal) {
        return writer.edit(&child.target, live, patch).await.map(Remedy::Prepared);
    }
    // Kinds word their fixed fields in many ways, so the server is asked whether it would take a new object.
    if replacement::check(writer, child, live).await.is_err() {
        return Err(refusal);
    }
    if !refusal.is_about_fixed_field()
        && let Some(prepared) = conflicts::take_conflicting_fields(writer, child, live, &refusal).await?
    {
        return Ok(Remedy::Prepared(prepared));
    }
    // A webhook may refuse every update for now, which says nothing about fixed fields.
    if refusal.code != Some(422) {
        return Err(refusal);
    }
    // If neither the plan nor the child has changed, admission rewrote the fixed field when the child was created.
    let is_unedited = live.writers().all(|manager| *manager.name == writer.owner.manager);
    if is_unedited && child.has_plan_of(live) && !child.target.kind().is_secret() {
        return Ok(Remedy::NoneNeeded);
    }
    Err(ApiError { message: format!("{}; {}", refusal.message, advice::on_fixed_field(child, live)), ..refusal })
}

/// An apply that drops the last member of an object leaves null there, which a custom kind's schema refuses.
/// This is the merge patch that empties those objects instead, if that is what happened.
fn emptying_patch(child: &Child, live: &Object, error: &ApiError) -> Option<Value> {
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
    within(&child.body, &live.value(), "", error)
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
