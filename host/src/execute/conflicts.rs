//! Clears the way for a plan, where an apply alone would leave someone's edit in place.
//!
//! To the server, a list item with a new key, or another member of a one-of, is an addition, and an apply keeps
//! additions. The host takes those that are in the way from their managers, so that its next apply removes them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::{takeover::REPLICAS, writer::Writer};
use crate::{
    client::{ApiError, ApiResult, Managed},
    engine::Child,
    model::{
        Object,
        field_set::FieldSet,
        json::agrees,
        managed_fields::ManagedFields,
        merge::{Addition, merge},
        merge_schema::MergeSchema,
        text::one_line,
    },
};

/// For one child in one reconcile. Past that, the search gives up and nothing is removed.
const MAX_DRY_RUNS: usize = 48;

/// Undoes edits of list keys, which would otherwise leave both the edited item and the planned one. Returns the child.
pub async fn take_rekeyed_items(writer: &mut Writer<'_>, child: &Child, live: Arc<Object>) -> ApiResult {
    let is_shared = live.writers().any(|manager| *manager.name != writer.owner.manager);
    if !is_shared
        || !child.has_plan_of(&live)
        || !has_edited_item(MergeSchema::of_object(&child.body), &child.body, &live.value())
    {
        return Ok(live);
    }
    let managed = writer.read_fields(&child.target, &live).await?;
    let additions = additions(writer, child, &managed);
    let rekeyed = Vec::from_iter(additions.iter().filter(|addition| addition.is_rekeyed));
    take(writer, child, &managed, &rekeyed).await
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
    let mut additions = additions(writer, child, &managed);
    additions.retain(|addition| !is_precious(addition, child, &managed));
    let mut search = Search { writer, child, managed: &managed, dry_runs: 0 };
    let Some(conflicting) = search.run(&additions, refusal).await? else { return Ok(None) };
    take(writer, child, &managed, &conflicting).await.map(Some)
}

async fn take(writer: &mut Writer<'_>, child: &Child, managed: &Managed, additions: &[&Addition]) -> ApiResult {
    for Addition { path, .. } in additions {
        let step =
            |step: &String| step.strip_prefix("f:").map_or_else(|| format!("[{}]", &step[2..]), |it| format!(".{it}"));
        let field = String::from_iter(path.iter().map(step));
        tracing::info!("{}", one_line(&format!("{field} of {} is in the way of the plan", *child.target)));
    }
    writer.write_fields(&child.target, managed, &taking(writer, child, managed, additions)).await
}

/// A workload's scale and others' data are never removed, even if the plan is refused because of them.
fn is_precious(addition: &Addition, child: &Child, managed: &Managed) -> bool {
    let field = FieldSet::of(&addition.path);
    let scale = managed.fields.held_by(|entry| entry.subresource == "scale").union(&FieldSet::of(&REPLICAS));
    if !child.target.kind().is_bulky() {
        return !scale.under(&field).is_empty();
    }
    // A planned key may have been moved between the two.
    let (parts, added) = (["data", "binaryData"], field.copy_from(&managed.object.value()));
    let mut keys = parts.iter().filter_map(|part| added[part].as_object()).flat_map(|part| part.keys());
    keys.any(|key| parts.iter().all(|part| child.body[part].get(key).is_none()))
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
    if managed.fields.is_unknown() {
        return Vec::new();
    }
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

/// A quick test that spares most corrections a request: whether a list may have lost a planned item and gained another.
fn has_edited_item(schema: MergeSchema<'_>, planned: &Value, live: &Value) -> bool {
    match (planned, live) {
        (Value::Object(planned), _) => {
            planned.iter().any(|(name, value)| has_edited_item(schema.member(name), value, &live[name]))
        }
        (Value::Array(_), Value::Array(_)) if !schema.is_known() => !agrees(planned, live),
        (Value::Array(planned), Value::Array(live)) if let Some(keys) = schema.list_keys(live) => {
            let keyed: HashMap<_, _> = live.iter().map(|item| (keys.of(item), item)).collect();
            let is_edited =
                |item| keyed.get(&keys.of(item)).is_none_or(|live| has_edited_item(schema.items(), item, live));
            planned.iter().any(is_edited)
        }
        _ => false,
    }
}
