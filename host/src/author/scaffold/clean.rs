//! Turns objects that came out of a cluster or a chart back into what someone would write.

use serde_json::{Value, json};

use crate::model::{Kind, crd, json::drop_nulls, marks};

/// The beginnings of labels and annotations that the cluster and its tools keep. kubectl's holds a Secret's values.
const KEPT_BY_OTHERS: [&str; 12] = [
    "batch.kubernetes.io/",
    "control-plane.alpha.kubernetes.io/",
    "controller-uid",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "kapp.k14s.io/original",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubectl.kubernetes.io/restartedAt",
    "meta.helm.sh/",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
];

/// Without status, nulls, and whatever the server assigned.
pub fn as_written(given: &Value) -> Value {
    let mut object = given.clone();
    if let Some(members) = object.as_object_mut() {
        members.remove("status");
        drop_nulls(members);
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        // A generated name would make a new object on every call.
        if let Some(Value::String(start)) = metadata.remove("generateName") {
            metadata.entry("name").or_insert(start.trim_end_matches('-').into());
        }
        metadata.retain(|name, _| ["name", "namespace", "labels", "annotations"].contains(&name.as_str()));
    }
    for metadata in ["/metadata", "/spec/template/metadata"] {
        drop_marks(&mut object, metadata);
    }
    if ["uid", "resourceVersion"].iter().any(|field| given["metadata"][field].is_string()) {
        drop_assigned(&mut object);
    }
    object
}

/// Why an object is no part of what its author applied.
pub fn left_out_because(kind: &Kind, object: &Value) -> Option<&'static str> {
    let (metadata, name) = (&object["metadata"], object["metadata"]["name"].as_str().unwrap_or_default());
    let has_controller =
        metadata["ownerReferences"].as_array().into_iter().flatten().any(|owner| owner["controller"] == true);
    let is_automatic = kind.is_built_in()
        && match &*kind.name {
            "Event" => true,
            "Endpoints" => metadata["uid"].is_string(),
            other => matches!(
                (other, name),
                ("ConfigMap", "kube-root-ca.crt") | ("ServiceAccount", "default") | ("Service", "kubernetes")
            ),
        };
    let hooks = metadata["annotations"]["helm.sh/hook"].as_str();
    match () {
        () if has_controller || is_automatic => Some("the cluster makes it"),
        () if hooks.is_some_and(|hooks| !hooks.contains("install")) => Some("Helm does not apply it on installation"),
        () if crd::is_crd(kind) || kind.is("", "Namespace") || kind.is("apiregistration.k8s.io", "APIService") => {
            Some("all subjects would share it: apply it by itself")
        }
        () if kind.is_secret() && object["type"].as_str().is_some_and(|kind| kind != "Opaque") => {
            Some("its values are secret and cannot be generated: create it by itself")
        }
        () => None,
    }
}

fn drop_marks(object: &mut Value, pointer: &str) {
    let Some(metadata) = object.pointer_mut(pointer).and_then(Value::as_object_mut) else { return };
    metadata.retain(|name, value| {
        let Some(marks) = value.as_object_mut().filter(|_| name == "labels" || name == "annotations") else {
            return true;
        };
        let count = marks.len();
        marks.retain(|key, _| !marks::is_reserved(key) && !KEPT_BY_OTHERS.iter().any(|start| key.starts_with(start)));
        count == 0 || !marks.is_empty()
    });
}

fn drop_assigned(object: &mut Value) {
    let remove = |object: &mut Value, pointer: &str, names: &[&str]| {
        let members = object.pointer_mut(pointer).and_then(Value::as_object_mut);
        members.into_iter().for_each(|members| members.retain(|name, _| !names.contains(&name.as_str())));
    };
    let remove_in_each = |object: &mut Value, pointer: &str, name: &str| {
        let items = object.pointer_mut(pointer).and_then(Value::as_array_mut);
        items.into_iter().flatten().for_each(|item| remove(item, "", &[name]));
    };
    match object["kind"].as_str().unwrap_or_default() {
        "Service" => {
            if object["spec"]["clusterIP"] != "None" {
                remove(object, "/spec", &["clusterIP"]);
            }
            remove(object, "/spec", &["clusterIPs", "healthCheckNodePort", "ipFamilies"]);
            remove_in_each(object, "/spec/ports", "nodePort");
        }
        "Job" if object["spec"]["manualSelector"] != json!(true) => {
            remove(object, "/spec", &["selector"]);
            for labels in ["/metadata/labels", "/spec/template/metadata/labels"] {
                remove(object, labels, &["job-name"]);
            }
        }
        "PersistentVolumeClaim" => remove(object, "/spec", &["volumeName"]),
        "Pod" => remove(object, "/spec", &["nodeName"]),
        "ServiceAccount" => remove(object, "", &["secrets"]),
        "StatefulSet" => remove_in_each(object, "/spec/volumeClaimTemplates", "status"),
        _ => {}
    }
}
