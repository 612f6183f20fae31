"""Objects that a plugin reads."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from ._codec import decode, dig
from ._helpers import merge
from ._kinds import SECRET, Kind

T = TypeVar("T")


class Object(dict[str, Any]):
    """A Kubernetes object: a dict, with shortcuts."""

    __slots__ = ()

    def at(self, *path: str, default: Any = None) -> Any:
        """A value that may be missing at any level, as in `at("status", "readyReplicas", default=0)`."""
        value = dig(self, *path)
        return default if value is None else value

    @property
    def kind(self) -> Kind:
        return Kind(self.get("apiVersion", ""), self.get("kind", ""))

    @property
    def name(self) -> str:
        return str(self.at("metadata", "name", default=""))

    @property
    def namespace(self) -> str:
        """Empty for a cluster-scoped object."""
        return str(self.at("metadata", "namespace", default=""))

    @property
    def labels(self) -> Mapping[str, str]:
        return dict(self.at("metadata", "labels", default={}))

    @property
    def annotations(self) -> Mapping[str, str]:
        return dict(self.at("metadata", "annotations", default={}))

    @property
    def is_terminating(self) -> bool:
        """Whether its deletion has begun."""
        return self.at("metadata", "deletionTimestamp") is not None

    def condition(self, name: str) -> dict[str, Any] | None:
        """The condition of this type in the object's status."""
        conditions = self.at("status", "conditions", default=())
        return next((condition for condition in conditions if dig(condition, "type") == name), None)

    def data(self, key: str) -> str | None:
        """A value of a ConfigMap or, decoded, of a Secret. None if it is missing or is not text."""
        if not isinstance(stored := self.at("data", key), str):
            return None
        try:
            return b64decode(stored, validate=True).decode() if self.kind == SECRET else stored
        except ValueError:
            return None

    def parse(self, cls: type[T]) -> T:
        """The whole object as a dataclass with the fields that you need. One that does not fit stalls."""
        return cast(T, decode(self, cls, f"{self.kind.name or 'object'} {self.name}"))

    def with_only(self, fields: Mapping[str, Any]) -> "Object":
        """What names this object, with `fields` added: the argument for `Context.amend`."""
        metadata = {"name": self.name, "namespace": self.namespace or None}
        return Object(
            merge({"apiVersion": self.kind.api_version, "kind": self.kind.name, "metadata": metadata}, fields)
        )

    def __repr__(self) -> str:
        return f"<Secret {self.name}>" if self.kind == SECRET else super().__repr__()
