"""The host, through the generated bindings."""

import json

from componentize_py_types import Err
from wit_world.imports import http, journal, log, observe, plan, types

from .._codec import dumps
from .._host import Json, Level
from .._kinds import SECRET, Kind
from .._object import Object
from .._selector import Selector, selector_text
from ..http import Denied, NotSent, Request, Response, Unknown

_FAILURES = {http.Failure_Denied: Denied, http.Failure_NotSent: NotSent, http.Failure_Unknown: Unknown}
# Objects that are parsed together share the strings of their keys, which saves much of their memory.
_BATCH = 200


class Imports:
    def __init__(self) -> None:
        self.secrets: list[Object] = []
        """Those that this call has read or planned, whose values a crash must not show."""

    def _parse(self, texts: list[str]) -> list[Object]:
        objects: list[Object] = []
        while texts:
            objects += map(Object, json.loads(f"[{','.join(texts[:_BATCH])}]"))
            del texts[:_BATCH]
        if objects and objects[0].kind == SECRET:
            self.secrets += objects
        return objects

    def subject(self) -> Object:
        return self._parse([observe.subject()])[0]

    def children(self, kind: Kind) -> list[Object]:
        return self._parse(observe.children(_kind(kind)))

    def get(self, kind: Kind, namespace: str | None, name: str) -> Object | None:
        text = observe.get(_reference(kind, namespace, name))
        return None if text is None else self._parse([text])[0]

    def select(self, kind: Kind, namespace: str | None, selector: Selector) -> list[Object]:
        return self._parse(observe.select(_kind(kind), _optional(namespace), selector_text(selector)))

    def served(self, kind: Kind) -> bool:
        return observe.served(_kind(kind))

    def settings(self) -> Json:
        return dict(json.loads(observe.settings()))

    def now(self) -> int:
        return observe.now()

    def random(self, count: int) -> bytes:
        return observe.random(min(int(count), 2**32 - 1))

    def ensure(self, child: Json, options: Json) -> None:
        if (planned := Object(child)).kind == SECRET:
            self.secrets.append(planned)
        plan.ensure(_json(child), _json(options))

    def keep(self, kind: Kind, namespace: str | None, name: str) -> None:
        plan.keep(_reference(kind, namespace, name))

    def amend(self, fields: Json, options: Json) -> None:
        plan.amend(_json(fields), _json(options))

    def remove(self, live: Object, options: Json) -> None:
        plan.remove(_reference(live.kind, live.namespace or None, live.name), _json(options))

    def enter(self, state: str) -> None:
        plan.enter(_text(state))

    def set_status(self, status: Json) -> None:
        plan.set_status(_json(status))

    def set_condition(self, name: str, holds: bool | None, reason: str, message: str) -> None:
        plan.set_condition(_text(name), holds, _text(reason), _text(message))

    def event(self, reason: str, note: str, warning: bool) -> None:
        plan.event(plan.Severity.WARNING if warning else plan.Severity.NORMAL, _text(reason), _text(note))

    def wake_after(self, milliseconds: int) -> None:
        plan.wake_after(milliseconds)

    def log(self, level: Level, message: str) -> None:
        log.write(log.Level[level.upper()], printable(message))

    def send(self, request: Request) -> Response:
        headers = [(_text(name), _text(value)) for name, value in request.headers]
        try:
            reply = http.send(http.Request(_text(request.method), _text(request.url), headers, request.body))
        except Err as error:
            raise _FAILURES[type(error.value)](error.value.value) from None
        return Response(reply.status, reply.headers, reply.body)

    def note(self, key: str) -> str | None:
        return journal.get(_text(key))

    def put_note(self, key: str, value: str | None) -> None:
        journal.put(_text(key), _optional(value))


def printable(message: str) -> str:
    return message.encode(errors="replace").decode()


def _text(value: str) -> str:
    """The bindings trap on anything but valid text, with no word of the author's line."""
    if not isinstance(value, str):
        raise TypeError(f"the host needs a str here, not {type(value).__name__}")
    return value.encode().decode()


def _optional(value: str | None) -> str | None:
    return None if value is None else _text(value)


def _json(plain: Json) -> str:
    return _text(dumps(plain))


def _kind(kind: Kind) -> types.Kind:
    return types.Kind(_text(kind.api_version), _text(kind.name))


def _reference(kind: Kind, namespace: str | None, name: str) -> types.Reference:
    return types.Reference(_kind(kind), _optional(namespace), _text(name))
