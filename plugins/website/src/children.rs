//! The objects that make up a site.

use peapod_sdk::prelude::*;

use crate::{Site, api::Ingress};

const USER: &str = "admin";
/// nginx reads its configuration only at the start, so a change of this must restart the Pods.
const PRIVATE: &str = "examples.peapod.dev/private";

fn labels(cx: &Site) -> Value {
    json!({"app.kubernetes.io/name": "website", "app.kubernetes.io/instance": cx.name()})
}

fn name(cx: &Site, part: &str) -> String {
    format!("{}-{part}", cx.name())
}

pub fn content(cx: &Site, files: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name(cx, "site"), "labels": labels(cx)},
        "data": files["data"],
        "binaryData": files["binaryData"],
    })
}

pub fn server_config(cx: &Site) -> Value {
    let login = if cx.spec.private { "auth_basic private; auth_basic_user_file /etc/site/htpasswd; " } else { "" };
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name(cx, "nginx"), "labels": labels(cx)},
        "data": {"default.conf": format!("server {{ listen 8080; root /srv/site; {login}}}\n")},
    })
}

pub fn password(cx: &Site) -> Value {
    let password = cx.password(24);
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name(cx, "password"), "labels": labels(cx)},
        "stringData": {"password": password, "htpasswd": format!("{USER}:{{PLAIN}}{password}\n")},
    })
}

pub fn deployment(cx: &Site) -> Value {
    let container = json!({
        "name": "nginx",
        "image": cx.spec.image,
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"tcpSocket": {"port": "http"}},
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [
            {"name": "site", "mountPath": "/srv/site"},
            {"name": "nginx", "mountPath": "/etc/nginx/conf.d"},
            {"name": "password", "mountPath": "/etc/site"},
        ],
    });
    let pod = json!({
        "automountServiceAccountToken": false,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [
            {"name": "site", "configMap": {"name": name(cx, "site")}},
            {"name": "nginx", "configMap": {"name": name(cx, "nginx")}},
            {"name": "password", "secret": {"secretName": name(cx, "password")}},
        ],
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": cx.name(), "labels": labels(cx)},
        "spec": {
            "replicas": cx.spec.replicas,
            "selector": {"matchLabels": labels(cx)},
            "template": {"metadata": {"labels": labels(cx), "annotations": {PRIVATE: cx.spec.private.to_string()}}, "spec": pod},
        },
    })
}

pub fn service(cx: &Site) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": cx.name(), "labels": labels(cx)},
        "spec": {"selector": labels(cx), "ports": [{"name": "http", "port": 80, "targetPort": "http"}]},
    })
}

pub fn ingress(cx: &Site, ingress: &Ingress) -> Value {
    let backend = json!({"service": {"name": cx.name(), "port": {"name": "http"}}});
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": cx.name(), "labels": labels(cx)},
        "spec": {
            "ingressClassName": ingress.class_name,
            "tls": ingress.tls_secret.as_ref().map(|secret| json!([{"hosts": [ingress.host], "secretName": secret}])),
            "rules": [{"host": ingress.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}],
        },
    })
}
