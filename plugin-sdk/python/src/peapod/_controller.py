"""Declares controllers and kinds."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, TypedDict, TypeVar, Unpack

from ._codec import encode
from ._context import Function, state_name, types_of
from ._conversion import Hub
from ._crd import generate
from ._kinds import Kind, manifest_entry
from ._options import check_options, listed
from ._registry import Controller, registry
from ._selector import Labels, as_selector, selector_text
from ._signature import call
from ._version import Scale, Serving, Version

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


def controller(
    api_version: str,
    kind: str,
    *,
    plural: str | None = None,
    short_names: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    cluster_scoped: bool = False,
    categories: Sequence[str] = (),
    selectable_fields: Sequence[str] = (),
    scale: Scale | None = None,
    deprecated: bool | str = False,
    versions: Sequence[Version] = (),
    patch: Callable[[dict[str, Any]], None] | None = None,
    crd: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> Callable[[F], F]:
    """Makes a function the controller of a kind of the plugin's own, whose CRD comes from the function's types.

    `define_kind` explains the arguments that shape the CRD, and `Options` the rest.
    """

    def register(function: F) -> F:
        defined = define_kind(
            api_version,
            kind,
            *types_of(function),
            plural=plural,
            short_names=short_names,
            columns=columns,
            cluster_scoped=cluster_scoped,
            categories=categories,
            selectable_fields=selectable_fields,
            scale=scale,
            deprecated=deprecated,
            versions=versions,
            patch=patch,
            crd=crd,
        )
        return controller_for(defined, **options)(function)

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
    categories: Sequence[str] = (),
    selectable_fields: Sequence[str] = (),
    scale: Scale | None = None,
    deprecated: bool | str = False,
    versions: Sequence[Version] = (),
    patch: Callable[[dict[str, Any]], None] | None = None,
    crd: Mapping[str, Any] | None = None,
) -> Kind:
    """Adds a CRD that needs no controller, such as one that only holds configuration.

    `columns` maps headings for `kubectl get` to paths such as ".status.url". `selectable_fields` has the paths that a
    field selector may use. `deprecated` is True, or the warning for clients. `versions` has the kind's other versions.
    `patch` edits the generated CRD in place, last. `crd` is a whole CustomResourceDefinition to use instead.
    """
    hub = Hub(Kind(api_version, kind), spec, status, listed("versions", versions, Version))
    serving = Serving(columns, selectable_fields, scale, deprecated)
    if crd is None:
        crd = generate(
            hub,
            serving,
            plural=plural,
            short_names=listed("short_names", short_names, str),
            categories=listed("categories", categories, str),
            cluster_scoped=cluster_scoped,
        )
        if patch is not None:
            call(patch, crd, "and edits the CRD in place")
    elif plural or short_names or cluster_scoped or categories or patch or not serving.is_default:
        raise ValueError(f"the crd of {kind} is used as it is: put its names, columns, scope and the like in it")
    elif shaped := [version.name for version in hub.versions if not version._serving.is_default]:
        raise ValueError(f"the crd of {kind} is used as it is: give {shaped[0]} only its types, functions and lossy")
    registry.crds.append(encode(crd))
    if hub.versions:
        registry.hubs.append(hub)
    return hub.kind


def _manifest(kind: Kind, options: Options) -> dict[str, Any]:
    check_options("a controller", options, Options.__optional_keys__)
    subjects: dict[str, Any] = {"apiVersion": kind.api_version, "kind": kind.name}
    if "labels" in options:
        subjects["labels"] = selector_text(as_selector(options["labels"]))
    if "annotations" in options:
        subjects["annotations"] = listed("annotations", options["annotations"], str)
    manifest = {"name": options.get("name", kind.name.lower()), "for": subjects, "finalizer": "finalizer" in options}
    for right in ("owns", "reads", "amends", "removes"):
        if kinds := listed(right, options.get(right, ()), Kind):
            manifest[right] = [manifest_entry(kind) for kind in kinds]
    if states := options.get("states"):
        manifest["states"] = _states(states)
    return manifest


def _states(states: Mapping[Any, Sequence[Enum]]) -> dict[str, list[str]]:
    if not isinstance(states, Mapping) or not isinstance(first := next(iter(states)), Enum):
        raise TypeError("states must map members of an Enum to those that may follow, as in {Phase.A: [Phase.B]}")
    return {state_name(state): [state_name(after) for after in states.get(state, ())] for state in type(first)}
