//! Applies and withdraws amendments.

use std::sync::Arc;

use super::{
    Reply,
    drift::{Applied, Intended},
    found,
    writer::{ATTEMPTS, Writer},
};
use crate::{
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
    let after = apply(writer, amendment).await.map_err(|failure| {
        let fault = failure.fault(format_args!("amend {}", *amendment.target));
        let advice = r#"leave those fields to their manager, or have the plugin set "force""#;
        if failure.is_field_conflict() { fault.reason.because(format!("{fault}; {advice}")) } else { fault }
    })?;
    after.iter().for_each(|after| memory.wrote(&intended, Some(&before), after));
    Ok(())
}

pub async fn withdraw(writer: &mut Writer<'_>, withdrawal: &Amendment) -> Result<(), Fault> {
    let Err(failure) = apply(writer, withdrawal).await else { return Ok(()) };
    let attempt = format!("withdraw the amendment of {}", *withdrawal.target);
    Err(match failure.fault(&attempt) {
        Fault { reason: Reason::Rejected, .. } => {
            let advice = "take the field over with `kubectl apply --server-side --force-conflicts`";
            Reason::Rejected.because(format!("cannot {attempt}: {}; {advice}", failure.message))
        }
        fault => fault,
    })
}

/// `None` if the object has gone meanwhile, which leaves nothing to amend.
async fn apply(writer: &mut Writer<'_>, amendment: &Amendment) -> Reply<Option<Arc<Object>>> {
    for _ in 1..ATTEMPTS {
        match found(writer.amend(amendment).await) {
            Err(failure) if failure.is_conflict() => {}
            reply => return reply,
        }
        if !writer.refresh(&amendment.target, &amendment.live).await? {
            return Ok(None);
        }
    }
    found(writer.amend(amendment).await)
}
