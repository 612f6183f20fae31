//! Types of object. Declare any other with [`Kind::new`].

use serde_json::{Value, json};

/// A type of object, such as `apps/v1` `Deployment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
}

impl Kind {
    pub const fn new(api_version: &'static str, name: &'static str) -> Self {
        Self { api_version, name }
    }

    pub(crate) fn group_and_version(self) -> (&'static str, &'static str) {
        split(self.api_version)
    }

    pub(crate) fn manifest(self) -> Value {
        json!({"apiVersion": self.api_version, "kind": self.name})
    }
}

/// The group and the version. The core group is empty.
pub(crate) fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
pub const CRON_JOB: Kind = Kind::new("batch/v1", "CronJob");
pub const DAEMON_SET: Kind = Kind::new("apps/v1", "DaemonSet");
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
pub const HORIZONTAL_POD_AUTOSCALER: Kind = Kind::new("autoscaling/v2", "HorizontalPodAutoscaler");
pub const INGRESS: Kind = Kind::new("networking.k8s.io/v1", "Ingress");
pub const JOB: Kind = Kind::new("batch/v1", "Job");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace");
pub const NETWORK_POLICY: Kind = Kind::new("networking.k8s.io/v1", "NetworkPolicy");
pub const NODE: Kind = Kind::new("v1", "Node");
pub const PERSISTENT_VOLUME_CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim");
pub const POD: Kind = Kind::new("v1", "Pod");
pub const POD_DISRUPTION_BUDGET: Kind = Kind::new("policy/v1", "PodDisruptionBudget");
pub const RESOURCE_QUOTA: Kind = Kind::new("v1", "ResourceQuota");
pub const ROLE: Kind = Kind::new("rbac.authorization.k8s.io/v1", "Role");
pub const ROLE_BINDING: Kind = Kind::new("rbac.authorization.k8s.io/v1", "RoleBinding");
pub const SECRET: Kind = Kind::new("v1", "Secret");
pub const SERVICE: Kind = Kind::new("v1", "Service");
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount");
pub const STATEFUL_SET: Kind = Kind::new("apps/v1", "StatefulSet");
pub const STORAGE_CLASS: Kind = Kind::new("storage.k8s.io/v1", "StorageClass");
