"""Writes a type as the structural schema that Kubernetes demands."""

from dataclasses import MISSING
from typing import Any

from ._codec import encode
from ._docstrings import class_doc, field_docs
from ._fields import RULES, Limits, Rule
from ._shape import Member, Shape, members, shape_of

Schema = dict[str, Any]

ANYTHING = "x-kubernetes-preserve-unknown-fields"
VALIDATIONS = "x-kubernetes-validations"

_FORMATS = {"integer": "int64", "number": "double"}
_LENGTHS = {"string": "Length", "array": "Items", "map": "Properties"}


def schema_of(hint: Any, role: str) -> Schema:
    """The schema of a spec or a status."""
    shape = shape_of(hint)
    if shape.form not in ("record", "map", "any"):
        raise TypeError(f"a {role} must be a dataclass, a dict or Any, not {hint}")
    return {"type": "object"} | _schema(shape, ())


def _schema(shape: Shape, within: tuple[type, ...]) -> Schema:
    schema = _structure(shape, within)
    if shape.choices is not None:
        schema["enum"] = list(shape.choices)
    for mark in (*getattr(shape.of, RULES, ()), *shape.marks):
        if isinstance(mark, Rule):
            schema.setdefault(VALIDATIONS, []).append({"rule": mark.expression, "message": mark.message})
        elif isinstance(mark, Limits):
            schema |= _limits(mark, shape, within)
    return schema


def _structure(shape: Shape, within: tuple[type, ...]) -> Schema:
    match shape.form:
        case "any":
            return {ANYTHING: True}
        case "int-or-string":
            return {"x-kubernetes-int-or-string": True}
        case "time":
            return {"type": "string", "format": "date-time"}
        case "array":
            return {"type": "array", "items": _element(shape.of, within)}
        case "map" if shape.of == Shape("any"):
            return {"type": "object", ANYTHING: True}
        case "map":
            return {"type": "object", "additionalProperties": _element(shape.of, within)}
        case "record":
            return _record(shape.of, within)
        case scalar:
            return present({"type": scalar, "format": _FORMATS.get(scalar)})


def _element(shape: Shape, within: tuple[type, ...]) -> Schema:
    return _schema(shape, within) | present({"nullable": shape.optional})


def _record(cls: type, within: tuple[type, ...]) -> Schema:
    if cls in within:
        raise TypeError(
            f"{cls.__name__} contains itself, which a CRD cannot express: give the inner field the type Any"
        )
    docs = field_docs(cls)
    properties = {
        member.wire_name: _schema(member.shape, (*within, cls))
        | present({"description": docs.get(member.field.name)})
        | _default(member)
        for member in members(cls)
    }
    required = [member.wire_name for member in members(cls) if not (member.has_default or member.shape.optional)]
    return present({"type": "object", "description": class_doc(cls), "properties": properties, "required": required})


def _default(member: Member) -> Schema:
    factory = member.field.default_factory
    default = member.field.default if factory is MISSING else factory()
    return {} if default is None or default is MISSING else {"default": encode(default)}


def _limits(limits: Limits, shape: Shape, within: tuple[type, ...]) -> Schema:
    is_number, length = shape.form in ("integer", "number", "int-or-string"), _LENGTHS.get(shape.form)
    keywords = [
        ("minimum", "minimum" if is_number else None),
        ("maximum", "maximum" if is_number else None),
        ("min_length", length and f"min{length}"),
        ("max_length", length and f"max{length}"),
        ("pattern", "pattern" if shape.form in ("string", "int-or-string") else None),
    ]
    schema = {}
    for limit, keyword in keywords:
        if (value := getattr(limits, limit)) is None:
            continue
        if not keyword:
            place = f" in {within[-1].__name__}" if within else ""
            raise TypeError(f"Limits({limit}=…){place} does not apply to a field of type {shape.form}: remove it")
        schema[keyword] = value
    return schema


def present(entries: Schema) -> Schema:
    """Without the empty entries: the server drops them, and the host would then take the CRD for changed."""
    return {key: value for key, value in entries.items() if value}
