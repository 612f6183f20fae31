//! Whether an object that a ResourceQuota refuses would fit once the one that it replaces had gone.
//!
//! A plugin may have no right to read the quota, so the figures come from the refusal, which has them only as text.

use std::collections::HashMap;

use serde_json::Value;

use crate::{client::ApiError, model::quantity};

pub fn has_room_without(old: &Value, new: &Value, refusal: &ApiError) -> bool {
    let Some([requested, used, limited]) = figures(&refusal.message) else { return false };
    let is_same_scope = scope(old) == scope(new);
    let fits = |resource: &str, requested: f64| {
        let (used, limit) = (*used.get(resource)?, *limited.get(resource)?);
        // Rounding must not refuse an exact fit.
        Some(used - usage(old, resource).min(used) + requested <= limit * (1.0 + 1e-12))
    };
    is_same_scope && requested.iter().all(|(resource, requested)| fits(resource, *requested) == Some(true))
}

/// What a quota may choose the Pods that it covers by.
fn scope(object: &Value) -> (Option<&Value>, bool, bool) {
    let spec = &object["spec"];
    let asks = |container: &Value| ["requests", "limits"].iter().any(|side| container["resources"][side].is_object());
    let is_best_effort = !spec["containers"].as_array().into_iter().flatten().any(asks);
    (spec.get("priorityClassName"), spec["activeDeadlineSeconds"].is_null(), is_best_effort)
}

/// From `exceeded quota: NAME, requested: pods=1,cpu=2, used: pods=1,cpu=2, limited: pods=1,cpu=3`.
fn figures(message: &str) -> Option<[HashMap<&str, f64>; 3]> {
    let (_, rest) = message.split_once("exceeded quota: ")?.1.split_once(", requested: ")?;
    let (requested, rest) = rest.split_once(", used: ")?;
    let (used, limited) = rest.split_once(", limited: ")?;
    Some([amounts(requested)?, amounts(used)?, amounts(limited)?])
}

fn amounts(list: &str) -> Option<HashMap<&str, f64>> {
    list.split(',')
        .map(|pair| pair.split_once('=').and_then(|(name, amount)| Some((name, quantity::parse(amount)?))))
        .collect()
}

/// At least how much of a resource is freed when the object goes.
fn usage(object: &Value, resource: &str) -> f64 {
    let spec = &object["spec"];
    let resource = match resource.split_once(".storageclass.storage.k8s.io/") {
        Some((class, _)) if spec["storageClassName"] != class => return 0.0,
        Some((_, resource)) => resource,
        None => resource,
    };
    let amount = |holder: &Value| {
        let (side, name) = resource.split_once('.').unwrap_or(("requests", resource));
        quantity::of(&holder["resources"][side][name]).unwrap_or_default()
    };
    let list = |name: &str| spec[name].as_array().into_iter().flatten();
    let has_ended = object["status"]["phase"] == "Succeeded" || object["status"]["phase"] == "Failed";
    match (object["kind"].as_str().unwrap_or_default(), resource) {
        _ if resource.starts_with("count/") => 1.0,
        ("Pod", _) if has_ended => 0.0,
        ("Pod", "pods") => 1.0,
        ("Pod", _) => list("containers").map(amount).sum(),
        ("PersistentVolumeClaim", "requests.storage") => amount(spec),
        ("Service", "services.nodeports") => list("ports").filter(|port| port["nodePort"].is_number()).count() as f64,
        ("Service", "services.loadbalancers") => f64::from(spec["type"] == "LoadBalancer"),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_old_object_frees_makes_room() {
        let container = json!({"resources": {"requests": {"cpu": "200m"}}});
        let pod =
            |phase| json!({"kind": "Pod", "spec": {"containers": [container, container]}, "status": {"phase": phase}});
        let cases = [
            ("Running", "pods=1, used: pods=3, limited: pods=3", true),
            ("Running", "pods=1, used: pods=4, limited: pods=3", false),
            ("Succeeded", "pods=1, used: pods=3, limited: pods=3", false),
            ("Succeeded", "count/pods=1, used: count/pods=3, limited: count/pods=3", true),
            ("Running", "requests.cpu=700m, used: requests.cpu=700m, limited: requests.cpu=1", true),
            ("Running", "cpu=701m,pods=1, used: cpu=700m,pods=1, limited: cpu=1,pods=1", false),
            ("Running", "pods=lots, used: pods=1, limited: pods=1", false),
        ];
        for (phase, figures, expected) in cases {
            let refusal =
                ApiError::refused(403, format!("pods \"p\" is forbidden: exceeded quota: q, requested: {figures}"));
            assert_eq!(has_room_without(&pod(phase), &pod(phase), &refusal), expected, "{phase} {figures}");
            let best_effort = json!({"kind": "Pod", "spec": {"containers": [{}]}});
            assert!(!has_room_without(&best_effort, &pod(phase), &refusal), "{phase} {figures}");
        }
    }
}
