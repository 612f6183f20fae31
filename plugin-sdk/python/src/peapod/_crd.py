"""Custom resource definitions, made from an author's types."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._codec import dig
from ._kinds import Kind
from ._schema import VALIDATIONS, Schema, present, schema_of


def generate(
    kind: Kind,
    spec: Any,
    status: Any,
    *,
    plural: str | None,
    short_names: Sequence[str],
    columns: Mapping[str, str] | None,
    cluster_scoped: bool,
) -> dict[str, Any]:
    group, _, version = kind.api_version.rpartition("/")
    if not group:
        raise ValueError(f"{kind.name} needs a group, as in example.com/v1; for an existing kind, use controller_for")
    plural = plural or _plural(kind.name)
    root = _root(schema_of(spec, "spec"), schema_of(status, "status"))
    printed = [
        {"name": name, "jsonPath": path, "type": _column_type(root, path)} for name, path in (columns or {}).items()
    ]
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": root},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster" if cluster_scoped else "Namespaced",
            "names": present({"kind": kind.name, "plural": plural, "shortNames": list(short_names)}),
            "versions": [served | present({"additionalPrinterColumns": printed})],
        },
    }


def _root(spec: Schema, status: Schema) -> Schema:
    is_needed = "required" in spec or VALIDATIONS in spec
    return present(
        {
            "type": "object",
            "description": spec.get("description"),
            "required": ["spec"] if is_needed else None,
            # Without a default, an object with no spec would get none of the defaults within it.
            "properties": {"spec": spec if is_needed else spec | {"default": {}}, "status": status},
        }
    )


def _column_type(root: Schema, path: str) -> str:
    field = dig(root, *(key for name in path.split(".")[1:] for key in ("properties", name))) or {}
    if field.get("format") == "date-time":
        return "date"
    return str(field["type"]) if field.get("type") in ("integer", "number", "boolean") else "string"


def _plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith("y") and not word[:-1].endswith(tuple("aeiou")):
        return f"{word[:-1]}ies"
    return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
