"""Turns one build of an operator into many distinct ones, and says how to start them."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .cluster import in_parallel, stamp

OPERATORS = Path(__file__).parent.parent / "operators"
Commands = list[list[str]]


def copy(original: Path, index: int, folder: Path) -> Path:
    """Its group has the index, so that no two copies share a kind, a digest or a page of memory."""
    path = folder / f"{original.parent.name}-{original.stem}-{index}{original.suffix}"
    if not path.exists():
        content = original.read_bytes().replace(stamp(0).encode(), stamp(index).encode())
        path.write_bytes(content.replace(b"next0000", stamp(index + 1).encode()))
        shutil.copymode(original, path)
    return path


@dataclass(frozen=True)
class Peer:
    """One process for each operator."""

    name: str
    program: Path
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()

    def commands(self, count: int, folder: Path) -> Commands:
        return [[*self.before, str(copy(self.program, index, folder)), *self.after] for index in range(count)]


@dataclass(frozen=True)
class Peapod:
    """One process for all."""

    listen: str
    project: str = "widget"
    name: str = "Peapod"

    def plugin(self, index: int, folder: Path) -> Path:
        return copy(OPERATORS / "peapod" / self.project / "plugin.wasm", index, folder)

    def host(self, plugins: list[Path]) -> Commands:
        in_parallel(precompile, plugins)
        return [["peapod", "run", "--skip-crds", "--listen", self.listen, *map(str, plugins)]]

    def commands(self, count: int, folder: Path) -> Commands:
        return self.host([self.plugin(index, folder) for index in range(count)])

    def crd(self, folder: Path) -> str:
        """The one that every contender gets."""
        printed = subprocess.check_output(["peapod", "inspect", "--crds", self.plugin(0, folder)])
        return subprocess.check_output(
            ["kubectl", "create", "--dry-run=client", "-ojson", "-f-"], input=printed
        ).decode()


Contender = Peer | Peapod


def precompile(plugin: Path) -> None:
    subprocess.run(["peapod", "inspect", plugin], stdout=subprocess.DEVNULL, check=True)


def peers(built: Path) -> dict[str, Peer]:
    kopf = (sys.executable, "-m", "kopf", "run", "--standalone", "--all-namespaces")
    forms = [
        Peer("kube-rs, tuned", built / "tuned"),
        Peer("kube-rs, plain", built / "plain"),
        Peer("controller-runtime, tuned", built / "controller-runtime", after=("-tuned",)),
        Peer("controller-runtime, plain", built / "controller-runtime"),
        Peer("kopf", OPERATORS / "kopf" / "widget.py", before=kopf),
    ]
    return {peer.name: peer for peer in forms}
