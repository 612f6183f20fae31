"""Types of object."""

from dataclasses import KW_ONLY, dataclass, field, replace


@dataclass(frozen=True)
class Kind:
    """A type of object, such as `Kind("apps/v1", "Deployment")`."""

    api_version: str
    name: str
    _: KW_ONLY
    # These widen a controller's rights; the type of object stays the same.
    _any_namespace: bool = field(default=False, compare=False, repr=False)
    _status: bool = field(default=False, compare=False, repr=False)

    def in_any_namespace(self) -> "Kind":
        """Lets a namespaced subject reach this kind outside its own namespace.

        Whoever can edit a subject can then aim the plugin at any namespace.
        """
        return replace(self, _any_namespace=True)

    def with_status(self) -> "Kind":
        """Lets `amends` reach the kind's status too."""
        return replace(self, _status=True)


def manifest_entry(kind: Kind) -> dict[str, object]:
    flags = {"anyNamespace": kind._any_namespace, "status": kind._status}
    return {"apiVersion": kind.api_version, "kind": kind.name} | {flag: True for flag in flags if flags[flag]}


CONFIG_MAP = Kind("v1", "ConfigMap")
CRON_JOB = Kind("batch/v1", "CronJob")
DAEMON_SET = Kind("apps/v1", "DaemonSet")
DEPLOYMENT = Kind("apps/v1", "Deployment")
HORIZONTAL_POD_AUTOSCALER = Kind("autoscaling/v2", "HorizontalPodAutoscaler")
INGRESS = Kind("networking.k8s.io/v1", "Ingress")
JOB = Kind("batch/v1", "Job")
NAMESPACE = Kind("v1", "Namespace")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy")
NODE = Kind("v1", "Node")
PERSISTENT_VOLUME_CLAIM = Kind("v1", "PersistentVolumeClaim")
POD = Kind("v1", "Pod")
POD_DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget")
RESOURCE_QUOTA = Kind("v1", "ResourceQuota")
ROLE = Kind("rbac.authorization.k8s.io/v1", "Role")
ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "RoleBinding")
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")
