"""One write that the API server asks about."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from ._codec import MISFITS, decode, encode
from ._edits import Original
from ._host import Host, Json
from ._object import Object
from ._reading import Reading
from ._schema import present
from ._signature import call, type_arguments
from ._stop import Stop

if TYPE_CHECKING:
    import typing_extensions

    Spec = typing_extensions.TypeVar("Spec", default=Any)
else:
    Spec = TypeVar("Spec")

Operation = Literal["CREATE", "UPDATE", "DELETE"]


@dataclass(frozen=True)
class User:
    """Who makes a request."""

    username: str = ""
    uid: str = ""
    groups: Sequence[str] = ()
    extra: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Admission(Reading, Generic[Spec]):
    """What `validate` and `mutate` can see and say. `Admission[Spec]` names the type of the spec.

    `mutate` edits `spec`, `labels`, `annotations` or, for anything else, `object`. Only what it changes is written.
    """

    object: Object
    """The object as it would be stored, or for a deletion as it is."""
    spec: Spec
    old_object: Object | None
    """None on CREATE."""
    old_spec: Spec | None
    """None on CREATE, and if the old spec does not fit the type, so that an update can repair it."""
    operation: Operation
    user: User
    dry_run: bool

    if not TYPE_CHECKING:
        __class_getitem__ = classmethod(GenericAlias)

    def __init__(self, host: Host, request: Json, spec_type: Any) -> None:
        super().__init__(host)
        self.object = self._subject
        self.spec = _spec(self.object, spec_type)
        self.old_object = None if (old := request.get("oldObject")) is None else Object(old)
        try:
            self.old_spec = None if self.old_object is None else _spec(self.old_object, spec_type)
        except MISFITS:
            self.old_spec = None
        self.operation = request["operation"]
        user = request.get("user") or {}
        self.user = User(**{key: user[key] for key in User.__dataclass_fields__ if user.get(key) is not None})
        self.dry_run = bool(request.get("dryRun"))
        self._errors: list[Json] = []
        self._warnings: list[str] = []

    @property
    def labels(self) -> dict[str, str]:
        """The object's labels, for `mutate` to edit."""
        return self._metadata("labels")

    @property
    def annotations(self) -> dict[str, str]:
        """The object's annotations, for `mutate` to edit."""
        return self._metadata("annotations")

    def refuse(self, field: str, message: str) -> None:
        """Refuses the write, and goes on, so that the user sees every error. `field` is like "spec.hosts[0]", or ""."""
        self._errors.append(present({"field": str(field)}) | {"message": str(message)})

    def warn(self, message: str) -> None:
        """A warning for the user, which does not stop the write."""
        self._warnings.append(str(message))

    def _metadata(self, name: str) -> dict[str, str]:
        metadata = self.object.setdefault("metadata", {})
        if metadata.get(name) is None:
            metadata[name] = {}
        entries: dict[str, str] = metadata[name]
        return entries

    def _answer(self) -> Json:
        return present({"errors": self._errors, "warnings": self._warnings})


Hook = Callable[[Admission[Any]], None]


def spec_type_of(function: Hook) -> Any:
    return type_arguments(function, Admission, "Admission or Admission[Spec]")[0]


def validate(function: Hook, host: Host, request: Json) -> Json:
    try:
        admission: Admission[Any] = Admission(host, request, spec_type_of(function))
    except MISFITS as misfit:
        return {"errors": [{"message": str(misfit)}]}
    _ask(function, admission, "and calls refuse to say no")
    return admission._answer()


def mutate(function: Hook, host: Host, request: Json) -> Json:
    try:
        admission: Admission[Any] = Admission(host, request, spec_type_of(function))
    except MISFITS:
        # The API server checks the schema next, and explains it better.
        return {}
    stored = admission.object.get("spec")
    original = Original(admission.spec, stored)
    absent = [name for name in ("labels", "annotations") if admission.object.at("metadata", name) is None]
    _ask(function, admission, "and edits in place")
    if (spec := original.edited(admission.spec)) is not stored:
        admission.object["spec"] = spec
    for name in absent:
        if admission.object.at("metadata", name) == {}:
            del admission.object["metadata"][name]
    return admission._answer() | {"object": encode(admission.object)}


def _ask(function: Hook, admission: Admission[Any], instead: str) -> None:
    try:
        call(function, admission, instead)
    except Stop as stop:
        # A function that ended early has not judged the write.
        admission.refuse("", str(stop))


def _spec(live: Object, spec_type: Any) -> Any:
    return decode(live.at("spec", default={}), spec_type, "spec")
