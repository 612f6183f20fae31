"""The component's exports, and the loading of the author's code."""

import gc
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from wit_world.imports import types

from .._codec import dumps
from .._context import Function, run
from .._controller import registry
from . import crash, late_imports
from .imports import Imports, printable

_STOPS: dict[str, Callable[[str], types.Outcome]] = {
    "waiting": types.Outcome_Waiting,
    "retry": types.Outcome_Retry,
    "stalled": types.Outcome_Stalled,
}


class Exports:
    manifest: ClassVar[str]

    def describe(self) -> str:
        return self.manifest

    def reconcile(self, controller: str) -> types.Outcome:
        return _perform(registry.controllers[controller].reconcile)

    def finalize(self, controller: str) -> types.Outcome:
        finalize = registry.controllers[controller].finalize
        return _perform(finalize) if finalize else types.Outcome_Done()


def _perform(function: Function) -> types.Outcome:
    host = Imports()
    try:
        outcome, message = run(function, host)
    except BaseException as error:
        # Only a trap discards the plan. The host puts the last error line into its message.
        host.log("error", crash.explain(error, host.secrets))
        os.abort()
    return types.Outcome_Done() if outcome == "done" else _STOPS[outcome](printable(message))


def load(name: str, version: str, failure_file: Path) -> type[Exports]:
    """Imports plugin.py. Why that failed goes to a file, since the toolchain buries it in its own backtraces."""
    try:
        importlib.import_module("plugin")
        if not registry.controllers:
            raise LookupError("plugin.py declares no controller: put @controller(…) on a function")
        late_imports.prepare(Path(crash.PROJECT))
    except BaseException as error:
        failure_file.write_text(crash.trace(error), encoding="utf-8")
        sys.exit(1)
    Exports.manifest = dumps({"name": name, "version": version} | registry.manifest())
    # A collection would otherwise write to every page of the snapshot, and each call would have to copy them.
    gc.collect()
    gc.freeze()
    return Exports
