//! Decides whether a child must be deleted and made again, and whether the server would then take it.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{quota, writer::Writer};
use crate::{
    client::{ApiError, ApiResult, ErrorKind, Request},
    engine::Child,
    model::{Object, json::merge_patch},
};

/// How admission plugins and webhooks say that something must be unique. They have no code for that.
const TAKEN: [&str; 5] = ["already", "conflict", "duplicate", "in use", "unique"];

/// Whether the plan has changed, and not only the child.
///
/// The digest of a Secret's plan leaves its values out. A value that the host still holds is the one that it applied,
/// and a dry run shows what admission would make of the planned one.
pub async fn has_new_plan(writer: &mut Writer<'_>, child: &Child, live: &Object) -> ApiResult<bool> {
    if !child.has_plan_of(live) {
        return Ok(true);
    }
    let managed = writer.read_fields(&child.target, live).await?;
    let applied = managed.fields.held_by(|entry| entry.is_apply_of(&writer.owner.manager));
    let (stored, planned) = (managed.object.value(), admitted(writer, child).await?);
    let mut keys = applied.child("f:data").steps().filter_map(|step| step.strip_prefix("f:"));
    Ok(managed.fields.is_unknown() || keys.any(|key| planned["data"][key] != stored["data"][key]))
}

async fn admitted(writer: &Writer<'_>, child: &Child) -> ApiResult<Value> {
    // Under its own name the server would answer only that the name is taken. A full quota refuses this one too.
    let mut twin = child.body.clone();
    merge_patch(&mut twin, &json!({"metadata": {"name": null, "generateName": "peapod-"}}));
    for request in [Request::Create(&twin), Request::Apply { body: &child.body, force: true }] {
        match writer.dry_run(&child.target, request).await {
            Err(error) if error.is_refusal() || error.is_conflict() => {}
            admitted => return Ok(admitted?.value()),
        }
    }
    Ok(twin)
}

/// Whether the server would accept the child as a new object, once `live` had gone and freed what it holds.
pub async fn check(writer: &mut Writer<'_>, child: &Child, live: &Object) -> ApiResult<()> {
    let Err(mut refusal) = writer.dry_run_create(&child.target, &child.body).await else { return Ok(()) };
    let old = live.value();
    // The server allocates before it validates, so the rest is still unchecked.
    if child.target.kind().is("", "Service") && refusal.message.contains("already allocated") {
        match writer.dry_run_create(&child.target, &without_allocations(child.body.clone(), &old)).await {
            Err(error) => refusal = error,
            accepted => return accepted,
        }
    }
    // Quotas are checked last.
    if quota::has_room_without(&old, &child.body, &refusal) || competes_with(writer, child, live, &refusal).await? {
        return Ok(());
    }
    Err(refusal)
}

/// Whether something is said to be taken, in the very words that a copy of the old object gets.
async fn competes_with(writer: &mut Writer<'_>, child: &Child, live: &Object, refusal: &ApiError) -> ApiResult<bool> {
    let message = refusal.message.to_lowercase();
    let is_admission = matches!(refusal.kind, ErrorKind::Denied | ErrorKind::Forbidden);
    if !is_admission || !TAKEN.iter().any(|words| message.contains(words)) {
        return Ok(false);
    }
    let managed = writer.read_fields(&child.target, live).await?;
    let mut copy = managed.fields.held_by(|entry| entry.subresource != "status").copy_from(&managed.object.value());
    let (body, metadata) = (&child.body, &child.body["metadata"]);
    let name = json!({"name": metadata["name"], "namespace": metadata["namespace"]});
    merge_patch(&mut copy, &json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": name}));
    Ok(writer.dry_run_create(&child.target, &copy).await.is_err_and(|error| error.message == refusal.message))
}

/// A Service without the addresses and node ports that `old` holds. A node port that it asks for twice stays.
fn without_allocations(mut service: Value, old: &Value) -> Value {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let node_ports = list(&old["spec"]["ports"]).into_iter().map(|mut port| port["nodePort"].take());
    let held: HashSet<Value> = node_ports
        .chain([old["spec"]["healthCheckNodePort"].clone()])
        .chain(list(&old["spec"]["clusterIPs"]))
        .collect();
    let Some(spec) = service["spec"].as_object_mut() else { return service };
    spec.retain(|name, value| match name.as_str() {
        "clusterIP" | "healthCheckNodePort" => !held.contains(value) || value == "None",
        "clusterIPs" => !list(value).iter().all(|address| held.contains(address)),
        _ => true,
    });
    // The protocols of one port may share a node port.
    let mut users = HashMap::new();
    let ports = spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
    for port in ports.filter_map(Value::as_object_mut) {
        let [node_port, number] = ["nodePort", "port"].map(|name| port.get(name).cloned().unwrap_or_default());
        if held.contains(&node_port) && *users.entry(node_port).or_insert(number.clone()) == number {
            port.remove("nodePort");
        }
    }
    service
}
