"""Says where an exception came from, in the author's terms."""

import re
import traceback
from collections.abc import Iterable, Iterator

from .._object import Object

# The toolchain mounts the folders of its Python path at /0, /1 and so on; the build puts the project first.
PROJECT = "/0/"

_MOUNT = re.compile(r"^/(\d+|python)/")
# Masking anything shorter would garble the message, and hide little.
_SHORTEST_SECRET = 4


def explain(error: BaseException, secrets: Iterable[Object]) -> str:
    """One line for the subject's condition, with the innermost line of the author's own code."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [frame for frame in frames if frame[0].startswith(PROJECT)]
    place = "".join(f" at {_MOUNT.sub('', file)}:{line}" for file, line in own[-1:])
    message = str(error)
    # Python's own messages quote their input, with escapes that the host's masking does not know.
    for value in sorted(set(_spellings(secrets)), key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET:
            message = message.replace(value, "***")
    return f"{type(error).__name__}{place}: {message}".removesuffix(": ")


def _spellings(secrets: Iterable[Object]) -> Iterator[str]:
    for secret in secrets:
        stored, planned = secret.at("data", default={}), secret.at("stringData", default={})
        for value in (*stored.values(), *map(secret.data, stored), *planned.values()):
            if isinstance(value, str):
                for text in (value.strip(), *map(str.strip, value.splitlines())):
                    yield from (text, repr(text)[1:-1], repr(text.encode(errors="replace"))[2:-1])


def trace(error: BaseException) -> str:
    """A traceback of the author's own code, for a failed build."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename.startswith(PROJECT)]
    return "".join(report.format()).replace(f'File "{PROJECT}', 'File "').rstrip()
