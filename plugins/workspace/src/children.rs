//! What a Workspace is made of.

use peapod_sdk::prelude::*;

use crate::v2::Storage;

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn claim(name: &str, storage: &Storage) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": storage.size}},
            "storageClassName": storage.class_name,
        },
    })
}

/// The role is fixed, so that a Workspace cannot ask for a greater one.
pub fn binding(name: &str, owners: &[String]) -> Value {
    let users = owners.iter().map(|owner| json!({"apiGroup": RBAC, "kind": "User", "name": owner}));
    json!({
        "apiVersion": ROLE_BINDING.api_version,
        "kind": "RoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "edit"},
        "subjects": Value::from_iter(users),
    })
}
