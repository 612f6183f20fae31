//! What to tell the author of a plan that changes a fixed field. Following the advice never loses data.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    engine::Child,
    model::{Object, Target, quantity},
};

/// The built-in kinds that hold nothing but what their plan says. Any other kind may stand for data.
const DISPOSABLE: [&str; 14] = [
    "CSIDriver",
    "ClusterRoleBinding",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "EndpointSlice",
    "IngressClass",
    "Job",
    "PriorityClass",
    "ReplicaSet",
    "RoleBinding",
    "RuntimeClass",
    "Service",
    "StorageClass",
];

pub fn on_fixed_field(child: &Child, live: &Object) -> String {
    let (Target { resource, key }, stored) = (&*child.target, live.value());
    let kind = &resource.kind;
    if let Some(size) = enlarged_to(&child.body, &stored).filter(|_| kind.is("", "PersistentVolumeClaim")) {
        return format!("it has a size of {size}, and a claim cannot shrink: plan at least that size");
    }
    if kind.is("apps", "StatefulSet") && would_find_its_pods_and_claims(&child.body["spec"], &stored["spec"]) {
        let namespace = key.namespace.as_deref().unwrap_or_default();
        let command = format!("kubectl --namespace {namespace} delete statefulset {} --cascade=orphan", key.name);
        return format!(
            "plan the old value again, or run `{command}`, which keeps its Pods and claims for the new one"
        );
    }
    let is_disposable = kind.is_built_in() && DISPOSABLE.contains(&&*kind.name);
    // A Secret's value may be the only key to something else.
    if is_disposable || (kind.is("", "ConfigMap") && has_only_planned_keys(&child.body, &stored)) {
        return r#"delete it, or have the plugin set "update": "recreate""#.into();
    }
    "it may hold data, so plan the old value again, and any successor beside it under another name".into()
}

fn enlarged_to<'a>(planned: &Value, claim: &'a Value) -> Option<&'a str> {
    const SIZE: &str = "/spec/resources/requests/storage";
    let size = claim.pointer(SIZE)?;
    size.as_str().filter(|_| planned.pointer(SIZE).and_then(quantity::of) < quantity::of(size))
}

fn would_find_its_pods_and_claims(planned: &Value, stored: &Value) -> bool {
    let claims = |spec: &Value| {
        let templates = spec["volumeClaimTemplates"].as_array().into_iter().flatten();
        HashSet::<_>::from_iter(templates.map(|template| template["metadata"]["name"].clone()))
    };
    planned["selector"] == stored["selector"] && claims(stored).is_subset(&claims(planned))
}

fn has_only_planned_keys(planned: &Value, stored: &Value) -> bool {
    ["data", "binaryData"]
        .into_iter()
        .all(|part| stored[part].as_object().into_iter().flatten().all(|(key, _)| planned[part].get(key).is_some()))
}
