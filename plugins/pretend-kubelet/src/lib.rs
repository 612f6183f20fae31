//! For demos and tests only: says that Pods run, finish or fail, on a cluster that has no nodes.

use std::time::Duration;

use peapod_sdk::prelude::*;

/// A Pod that is bound to any other node has a real kubelet.
const NODE_NAME: &str = "pretend";
/// On a Pod: `running`, `succeeded` or `failed`, in place of what its image says.
const OUTCOME: &str = "pretend-kubelet.peapod.dev/outcome";
const RUN_TIME: Duration = Duration::from_secs(2);

type Pod = Context<Value, Value>;

plugin!(Controller::existing(POD, run).finalizer(stop).removes(POD));

fn is_pretended(cx: &Pod) -> bool {
    cx.spec["nodeName"].as_str().is_none_or(|node| node == NODE_NAME)
}

fn run(cx: &Pod) -> Result {
    if !is_pretended(cx) {
        return Ok(());
    }
    let images =
        cx.spec["containers"].as_array().into_iter().flatten().filter_map(|container| container["image"].as_str());
    let says = |word: &str| images.clone().any(|image| image.contains(word));
    let (is_broken, runs_once) = (says("broken"), cx.spec["restartPolicy"] != "Always");
    let created = humantime::parse_rfc3339(cx.subject["metadata"]["creationTimestamp"].as_str().unwrap_or_default())?;
    let ended = cx.subject["status"]["phase"].as_str().filter(|phase| ["Succeeded", "Failed"].contains(phase));
    let phase = match (cx.subject.annotation(OUTCOME), (created + RUN_TIME).duration_since(cx.now())) {
        _ if ended.is_some() => ended.unwrap_or_default(),
        (Some("succeeded"), _) => "Succeeded",
        (Some("failed"), _) => "Failed",
        (Some("running"), _) => "Running",
        (Some(_), _) => return stalled(format!("{OUTCOME} must be running, succeeded or failed")),
        _ if !runs_once || says("slow") => "Running",
        (_, Ok(left)) => {
            cx.wake_after(left);
            "Running"
        }
        _ if is_broken => "Failed",
        _ => "Succeeded",
    };
    cx.set_status(json!({"phase": phase}));
    cx.set_condition("Ready", phase == "Running" && !is_broken, "Pretended", "No container really runs");
    Ok(())
}

/// A Pod that is bound to a node stays until its kubelet says that it has stopped.
fn stop(cx: &Pod) -> Result {
    if is_pretended(cx) {
        cx.remove_within(&cx.subject, 0);
    }
    Ok(())
}
