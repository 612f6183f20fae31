"""Converts objects between a kind's hub and its other versions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._codec import MISFITS, decode, encode
from ._host import Json
from ._kinds import Kind, manifest_entry
from ._schema import present
from ._stop import Stop
from ._version import Version


@dataclass(frozen=True)
class Hub:
    """A kind in the version that it was declared in, with its types and its other versions."""

    kind: Kind
    spec: Any
    status: Any
    versions: Sequence[Version]

    def __post_init__(self) -> None:
        names = [_version_of(self.kind.api_version), *(version.name for version in self.versions)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{self.kind.name} has the version {twice[0]} twice: list only the others, each once")
        if len(stored := [version.name for version in self.versions if version._serving.storage]) > 1:
            raise ValueError(f"{self.kind.name} is stored in {' and '.join(stored)}: give only one storage=True")

    def manifest(self) -> Json:
        lossy = dict.fromkeys(path for version in self.versions for path in version._lossy)
        return manifest_entry(self.kind) | present({"lossy": list(lossy)})

    def convert(self, stored: Json, api_version: str) -> Json:
        """The parts that differ between the versions. A ValueError says why there are none."""
        to_hub = api_version == self.kind.api_version
        source, target = _version_of(stored["apiVersion"]), _version_of(api_version)
        version = self._version(source if to_hub else target)
        converted = {}
        for name, part in version._parts.items():
            if (value := stored.get(name)) is None:
                continue
            hint, function = (part.type, part.to_hub) if to_hub else (getattr(self, name), part.from_hub)
            try:
                converted[name] = _converted(name, value, hint, function)
            except Stop as stop:
                raise ValueError(str(stop)) from None
            if not isinstance(converted[name], dict):
                raise ValueError(f"the function from {source} to {target} must return a {name}: a dataclass or a dict")
        return converted

    def _version(self, name: str) -> Version:
        for version in self.versions:
            if version.name == name:
                return version
        raise ValueError(f"{self.kind.name} has no functions for the version {name}: add it to versions=[…]")


def _converted(name: str, value: object, hint: Any, function: Callable[[Any], object]) -> Any:
    if name == "status" and not value:
        return {}
    try:
        given = decode(value, hint, name)
    except MISFITS:
        # A status may lack any field, and that must not make its object unreadable.
        if name == "status":
            return {}
        raise
    return encode(function(given))


def _version_of(api_version: str) -> str:
    return api_version.rpartition("/")[2]
