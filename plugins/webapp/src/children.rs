//! The objects that make up an application.

use peapod_sdk::prelude::*;

use crate::App;

/// On a migration's Job: the version that it migrates to.
pub const VERSION: &str = "examples.peapod.dev/version";

pub fn image(cx: &App) -> String {
    format!("{}:{}", cx.spec.image, cx.spec.version)
}

fn labels(cx: &App, component: &str) -> Value {
    json!({"app.kubernetes.io/name": "webapp", "app.kubernetes.io/instance": fit_name(cx.name(), 63), "app.kubernetes.io/component": component})
}

fn pod(cx: &App, image: &str) -> Value {
    let env: Vec<Value> = cx.spec.env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    json!({"containers": [{"name": "app", "image": image, "env": (!env.is_empty()).then_some(env)}]})
}

pub fn deployment(cx: &App) -> Value {
    let serving = json!({"name": "app", "ports": [{"name": "http", "containerPort": cx.spec.port}], "readinessProbe": {"tcpSocket": {"port": "http"}}});
    let pod = merge(merge(pod(cx, &image(cx)), &json!({"containers": [serving]})), &json!(cx.spec.pod_override));
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": fit_name(cx.name(), 63), "labels": labels(cx, "server")},
        "spec": {
            "replicas": cx.spec.replicas,
            "selector": {"matchLabels": labels(cx, "server")},
            "template": {"metadata": {"labels": labels(cx, "server")}, "spec": pod},
        },
    })
}

pub fn service(cx: &App) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": fit_name(cx.name(), 63), "labels": labels(cx, "server")},
        "spec": {"selector": labels(cx, "server"), "ports": [{"name": "http", "port": 80, "targetPort": "http"}]},
    })
}

pub fn migration(cx: &App, command: &[String]) -> Value {
    let name = format!("{}-migrate-{}", cx.name(), cx.spec.version);
    merge(
        job(cx, &name, "migration", &image(cx), command),
        &json!({"metadata": {"annotations": {VERSION: cx.spec.version}}}),
    )
}

pub fn backup(cx: &App, image: &str, command: &[String]) -> Value {
    job(cx, &format!("{}-backup", cx.name()), "backup", image, command)
}

/// One attempt only: a command that failed halfway may not be safe to repeat.
fn job(cx: &App, name: &str, component: &str, image: &str, command: &[String]) -> Value {
    // The server's arguments and probes would spoil the command, or kill it.
    let container = json!({"name": "app", "command": command, "args": null, "livenessProbe": null, "readinessProbe": null, "startupProbe": null});
    let once = json!({"restartPolicy": "Never", "containers": [container]});
    let pod = merge(merge(pod(cx, image), &json!(cx.spec.pod_override)), &once);
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": fit_name(name, 63), "labels": labels(cx, component)},
        "spec": {"backoffLimit": 0, "template": {"metadata": {"labels": labels(cx, component)}, "spec": pod}},
    })
}
