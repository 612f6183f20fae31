"""Declares what a plugin is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypedDict, TypeVar, Unpack

from ._codec import encode
from ._context import Function, state_name, types_of
from ._crd import generate
from ._kinds import Kind, manifest_entry
from ._selector import Labels, as_selector, selector_text

F = TypeVar("F", bound=Function)


class Options(TypedDict, total=False):
    """What any controller may declare. The host refuses whatever it has not."""

    name: str
    """By default the kind in lower case. Children belong to this name, so do not change it later."""
    owns: Sequence[Kind]
    """The kinds of its children."""
    reads: Sequence[Kind]
    """Kinds that it only reads; it may read every other declared kind too."""
    amends: Sequence[Kind]
    """Kinds on which it sets fields, although they are not its children."""
    removes: Sequence[Kind]
    """Kinds that it deletes, although they are not its children."""
    labels: Labels
    """Only objects with these labels are subjects. One that stops matching is released."""
    annotations: Sequence[str]
    """Only objects with these annotations are subjects. One that loses any is released."""
    finalizer: Function
    """Runs in place of the function once the subject goes, which is held until this returns."""
    states: Mapping[Any, Sequence[Enum]]
    """Members of an Enum, each with those that may follow it."""


@dataclass(frozen=True)
class Controller:
    reconcile: Function
    finalize: Function | None
    manifest: dict[str, Any]


@dataclass
class Registry:
    controllers: dict[str, Controller] = field(default_factory=dict)
    crds: list[dict[str, Any]] = field(default_factory=list)

    def manifest(self) -> dict[str, Any]:
        return {"crds": self.crds, "controllers": [each.manifest for each in self.controllers.values()]}


registry = Registry()


def controller(
    api_version: str,
    kind: str,
    *,
    plural: str | None = None,
    short_names: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    cluster_scoped: bool = False,
    crd: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> Callable[[F], F]:
    """Makes a function the controller of a kind of the plugin's own, whose CRD comes from the function's types.

    `columns` maps headings for `kubectl get` to paths such as ".status.url". `crd` is a whole
    CustomResourceDefinition to use instead. `Options` explains the rest.
    """
    if crd is not None and (plural or short_names or columns or cluster_scoped):
        raise ValueError(f"the crd of {kind} is used as it is: put its names, columns and scope in it")

    def register(function: F) -> F:
        if crd is None:
            define_kind(
                api_version,
                kind,
                *types_of(function),
                plural=plural,
                short_names=short_names,
                columns=columns,
                cluster_scoped=cluster_scoped,
            )
        else:
            registry.crds.append(encode(crd))
        return controller_for(Kind(api_version, kind), **options)(function)

    return register


def controller_for(kind: Kind, **options: Unpack[Options]) -> Callable[[F], F]:
    """Makes a function a controller of a kind that is defined elsewhere."""
    if not isinstance(kind, Kind):
        raise TypeError('controller_for needs a Kind, such as POD or Kind("apps/v1", "Deployment")')
    manifest = _manifest(kind, options)

    def register(function: F) -> F:
        if (name := manifest["name"]) in registry.controllers:
            raise ValueError(f'two controllers are called "{name}": give one of them a name=…')
        finalizer = options.get("finalizer")
        # A wrong signature should fail the build rather than a call.
        types_of(function)
        if finalizer:
            types_of(finalizer)
        registry.controllers[name] = Controller(function, finalizer, manifest)
        return function

    return register


def define_kind(
    api_version: str,
    kind: str,
    spec: Any = Any,
    status: Any = Any,
    *,
    plural: str | None = None,
    short_names: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    cluster_scoped: bool = False,
) -> Kind:
    """Adds a CRD that needs no controller, such as one that only holds configuration."""
    defined, short_names = Kind(api_version, kind), _listed("short_names", short_names, str)
    crd = generate(
        defined, spec, status, plural=plural, short_names=short_names, columns=columns, cluster_scoped=cluster_scoped
    )
    registry.crds.append(crd)
    return defined


def _manifest(kind: Kind, options: Options) -> dict[str, Any]:
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(
            f'a controller has no option "{unknown[0]}": it has {", ".join(sorted(Options.__optional_keys__))}'
        )
    subjects: dict[str, Any] = {"apiVersion": kind.api_version, "kind": kind.name}
    if "labels" in options:
        subjects["labels"] = selector_text(as_selector(options["labels"]))
    if "annotations" in options:
        subjects["annotations"] = _listed("annotations", options["annotations"], str)
    manifest = {"name": options.get("name", kind.name.lower()), "for": subjects, "finalizer": "finalizer" in options}
    for right in ("owns", "reads", "amends", "removes"):
        if kinds := _listed(right, options.get(right, ()), Kind):
            manifest[right] = [manifest_entry(kind) for kind in kinds]
    if states := options.get("states"):
        manifest["states"] = _states(states)
    return manifest


def _states(states: Mapping[Any, Sequence[Enum]]) -> dict[str, list[str]]:
    if not isinstance(states, Mapping) or not isinstance(first := next(iter(states)), Enum):
        raise TypeError("states must map members of an Enum to those that may follow, as in {Phase.A: [Phase.B]}")
    return {state_name(state): [state_name(after) for after in states.get(state, ())] for state in type(first)}


def _listed(option: str, items: object, cls: type) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Sequence) or not all(isinstance(item, cls) for item in items):
        raise TypeError(f"{option} must be a list of {cls.__name__}")
    return list(items)
