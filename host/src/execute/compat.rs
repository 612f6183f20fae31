//! What the crate first exported from this module, for a [`Server`] with untyped errors. The host itself uses none of it.

use std::sync::Arc;

use super::{
    checkpoint::WriteOptions,
    journal::JournalWrite,
    run::{Executed, Memory, carry_out},
    writer::Change,
};
use crate::{
    client::compat::{Adapter, Server},
    engine::{Decision, Permitted},
    model::{Fault, Object, Owner, Target},
};

pub async fn execute(server: &dyn Server, decision: &Decision, memory: &mut Memory) -> Executed {
    carry_out(&Adapter(server), decision, memory, WriteOptions::default()).await
}

pub async fn store_journal(
    server: &dyn Server,
    owner: &Owner,
    target: &Permitted<Target>,
    subject: &Object,
    journal: Option<String>,
) -> Result<(Arc<Object>, Vec<Change>), Fault> {
    JournalWrite { owner, target, journal, is_own_kind: false }.send(&Adapter(server), subject).await
}
