//! Applies and withdraws amendments.

use std::sync::Arc;

use super::{
    drift::{Applied, Intended},
    writer::{ATTEMPTS, Writer},
};
use crate::{
    client::{ApiResult, ErrorKind, optional},
    engine::Amendment,
    model::{Fault, Object, Owner, Reason},
};

pub async fn amend(
    writer: &mut Writer<'_>,
    owner: &Owner,
    amendment: &Amendment,
    memory: &mut Applied,
) -> Result<(), Fault> {
    let intended = Intended::amendment(amendment, &owner.amender);
    if memory.stands(&intended, &amendment.live) {
        return Ok(());
    }
    memory.admit(&intended)?;
    let before = writer.newest(&amendment.live);
    let after = apply(writer, amendment).await.map_err(|error| {
        let fault = error.fault(format_args!("amend {}", *amendment.target));
        let advice = r#"leave those fields to their manager, or have the plugin set "force""#;
        if error.kind == ErrorKind::FieldConflict { fault.reason.because(format!("{fault}; {advice}")) } else { fault }
    })?;
    if let Some(after) = after {
        memory.wrote(&intended, Some(&before), &after);
    }
    Ok(())
}

pub async fn withdraw(writer: &mut Writer<'_>, withdrawal: &Amendment) -> Result<(), Fault> {
    let Err(error) = apply(writer, withdrawal).await else { return Ok(()) };
    let attempt = format!("withdraw the amendment of {}", *withdrawal.target);
    Err(match error.fault(&attempt) {
        Fault { reason: Reason::Rejected, .. } => {
            let advice = "take the field over with `kubectl apply --server-side --force-conflicts`";
            Reason::Rejected.because(format!("cannot {attempt}: {}; {advice}", error.message))
        }
        fault => fault,
    })
}

/// `None` if the object has gone meanwhile, which leaves nothing to amend.
async fn apply(writer: &mut Writer<'_>, amendment: &Amendment) -> ApiResult<Option<Arc<Object>>> {
    for _ in 1..ATTEMPTS {
        match optional(writer.amend(amendment).await) {
            Err(error) if error.is_conflict() => {}
            reply => return reply,
        }
        if !writer.refresh(&amendment.target, &amendment.live).await? {
            return Ok(None);
        }
    }
    optional(writer.amend(amendment).await)
}
