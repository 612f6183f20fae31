//! Clears the way for a plan, where an apply alone would leave someone's edit in place.
//!
//! To the server, a list item with a new key, or another member of a one-of, is an addition, and an apply keeps
//! additions. The host takes those that are in the way from their managers, so that its next apply removes them.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::writer::Writer;
use crate::{
    client::{ApiError, ApiResult, Managed},
    engine::Child,
    model::{
        Object,
        field_set::FieldSet,
        managed_fields::ManagedFields,
        merge::{Addition, merge},
    },
};

/// For one child in one reconcile. Past that, the search gives up and nothing is removed.
const MAX_DRY_RUNS: usize = 48;

/// Undoes edits of list keys, which would otherwise leave both the edited item and the planned one. Returns the child.
pub async fn take_rekeyed_items(writer: &mut Writer<'_>, child: &Child, live: Arc<Object>) -> ApiResult {
    let is_shared = live.writers().any(|manager| *manager.name != writer.owner.manager);
    if !is_shared || !child.has_plan_of(&live) || !has_edited_item(&child.body, &live.value()) {
        return Ok(live);
    }
    let managed = writer.read_fields(&child.target, &live).await?;
    let additions = additions(writer, child, &managed);
    let rekeyed = Vec::from_iter(additions.iter().filter(|addition| addition.is_rekeyed));
    writer.write_fields(&child.target, &managed, &taking(writer, child, &managed, &rekeyed)).await
}

/// After `refusal` of the plan's merge with `live`. Takes as few additions as will make it valid, and returns the child.
/// `None` if they are not the cause.
pub async fn take_conflicting_fields(
    writer: &mut Writer<'_>,
    child: &Child,
    live: &Object,
    refusal: &ApiError,
) -> ApiResult<Option<Arc<Object>>> {
    let managed = writer.read_fields(&child.target, live).await?;
    let additions = additions(writer, child, &managed);
    let mut search = Search { writer, child, managed: &managed, dry_runs: 0 };
    let Some(conflicting) = search.run(&additions, refusal).await? else { return Ok(None) };
    let fields = taking(writer, child, &managed, &conflicting);
    writer.write_fields(&child.target, &managed, &fields).await.map(Some)
}

struct Search<'a> {
    writer: &'a Writer<'a>,
    child: &'a Child,
    managed: &'a Managed,
    dry_runs: usize,
}

impl Search<'_> {
    /// Widens from the fields that the server named until the merge is valid, and then gives back what it can.
    async fn run<'a>(&mut self, additions: &'a [Addition], refusal: &ApiError) -> ApiResult<Option<Vec<&'a Addition>>> {
        let distances = Vec::from_iter(additions.iter().map(|addition| distance(addition, refusal)));
        for radius in BTreeSet::from_iter(&distances) {
            let near = additions.iter().zip(&distances).filter(|(_, distance)| *distance <= radius);
            let near = Vec::from_iter(near.map(|(addition, _)| addition));
            if self.is_valid_without(&near).await? {
                let needed = self.narrow(near).await?;
                return Ok(Some(needed).filter(|needed| !needed.is_empty() && self.dry_runs <= MAX_DRY_RUNS));
            }
        }
        Ok(None)
    }

    /// By halves, so that one culprit among many additions costs few requests.
    async fn narrow<'a>(&mut self, suspects: Vec<&'a Addition>) -> ApiResult<Vec<&'a Addition>> {
        let (mut needed, mut groups) = (Vec::new(), vec![suspects]);
        while let Some(mut group) = groups.pop() {
            if self.is_valid_without(&[&needed[..], &groups.concat()].concat()).await? {
                continue;
            }
            match group.len() {
                1 => needed.append(&mut group),
                count => groups.extend([group.split_off(count / 2), group]),
            }
        }
        Ok(needed)
    }

    async fn is_valid_without(&mut self, additions: &[&Addition]) -> ApiResult<bool> {
        self.dry_runs += 1;
        let fields = taking(self.writer, self.child, self.managed, additions);
        Ok(self.dry_runs > MAX_DRY_RUNS || self.writer.would_apply(self.child, self.managed, &fields).await?)
    }
}

fn additions(writer: &Writer<'_>, child: &Child, managed: &Managed) -> Vec<Addition> {
    merge(&managed.object.value(), &managed.fields, &writer.owner.manager, &child.body).additions
}

fn taking(writer: &Writer<'_>, child: &Child, managed: &Managed, additions: &[&Addition]) -> ManagedFields {
    let roots = additions.iter().fold(FieldSet::default(), |all, addition| all.union(&FieldSet::of(&addition.path)));
    managed.fields.take_under(&writer.owner.manager, &child.target.kind().api_version, &roots)
}

/// How many levels lead up from the nearest field that the server named to one that contains the addition.
fn distance(addition: &Addition, refusal: &ApiError) -> usize {
    let from = |field: &str| {
        let named = Vec::from_iter(field.split('.').map(|step| step.split('[').next().unwrap_or(step)));
        let own = addition.path.iter().filter_map(|step| step.strip_prefix("f:"));
        named.len() - own.zip(&named).take_while(|(own, named)| own == *named).count()
    };
    refusal.causes.iter().map(|cause| from(&cause.field)).min().unwrap_or_default()
}

/// A quick test that spares most corrections a request: whether an item differs in something that could be its key.
fn has_edited_item(planned: &Value, live: &Value) -> bool {
    let differs = |planned: &Value, live: &Value| {
        let mut scalars = planned.as_object().into_iter().flatten().filter(|(_, it)| it.is_string() || it.is_number());
        scalars.any(|(name, value)| live.get(name).is_some_and(|live| live != value))
            || planned.get("protocol").is_none() && live.get("protocol").is_some_and(|protocol| protocol != "TCP")
    };
    match (planned, live) {
        (Value::Object(planned), _) => planned.iter().any(|(name, value)| has_edited_item(value, &live[name])),
        (Value::Array(planned), Value::Array(live)) => {
            planned.iter().zip(live).any(|(planned, live)| differs(planned, live) || has_edited_item(planned, live))
        }
        _ => false,
    }
}
