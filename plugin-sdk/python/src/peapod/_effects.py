"""What takes effect during a call, rather than with the plan."""

from collections.abc import Mapping

from ._codec import dumps, encode
from ._reading import Reading
from .http import Request, Response


class Effects(Reading):
    """The part of `Context` that reaches outside systems and the journal."""

    def send(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        bearer: str | None = None,
        json: object = None,
        body: bytes = b"",
    ) -> Response:
        """Sends one request, to an origin that the administrator allowed. Follows no redirect.

        With no response it raises `http.Denied`, which stalls, or `http.NotSent` or `http.Unknown`, which retry.
        """
        sent = {name.lower(): value for name, value in (headers or {}).items()}
        if bearer is not None:
            # A token that came from a file often ends in a newline.
            sent["authorization"] = f"Bearer {bearer.strip()}"
        if json is not None:
            if body:
                raise ValueError("a request has one body: give either json or body")
            body = dumps(encode(json)).encode()
            sent.setdefault("content-type", "application/json")
        if not isinstance(body, bytes):
            raise TypeError(f"a request's body must be bytes, not {type(body).__name__}: encode it, or give it as json")
        return self._host.send(Request(method, url, list(sent.items()), body))

    def note(self, key: str) -> str | None:
        """A note that this controller made on the subject. Whoever may edit the subject can read and change it."""
        return self._host.note(key)

    def set_note(self, key: str, value: str) -> None:
        """Makes a note that is durable once this returns, whatever happens to the rest of the call.

        Note an intent before a request that must not be made twice, and its result after.
        """
        self._host.put_note(key, value)

    def erase_note(self, key: str) -> None:
        self._host.put_note(key, None)
