"""`python -m peapod.build OUTPUT_FILE` compiles the project in the current folder. `peapod build` runs it."""

import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

__all__: list[str] = []

_PACKAGE = Path(__file__).parent
_TOOLCHAIN = "import componentize_py; componentize_py.script()"
# Bytecode that pip or pytest cached names its source's whole path, so the interpreter must not find it.
_ENTRY = """\
import sys
sys.dont_write_bytecode = True
sys.pycache_prefix = "/no-bytecode"
from pathlib import Path
from peapod._guest.exports import Webhooks, load
WitWorld = load({name!r}, {version!r}, Path(__file__).with_name("failure"))
"""


class _BuildError(Exception):
    pass


def _identity(project: Path) -> tuple[str, str]:
    try:
        table = tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8-sig")).get("project", {})
    except (OSError, ValueError) as error:
        raise _BuildError(f"cannot read pyproject.toml: {error}") from None
    for key in ("name", "version"):
        if not isinstance(table.get(key), str):
            raise _BuildError(f'pyproject.toml does not give the plugin\'s {key}: add {key} = "…" under [project]')
    return re.sub(r"[_.]", "-", table["name"].lower()), table["version"]


def _libraries(project: Path) -> list[Path]:
    """Where this environment's packages are, editable ones too."""
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    installed = [Path(folder).resolve() for folder in site.getsitepackages()]
    folders = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    return [
        folder
        for folder in folders
        if folder.is_dir() and folder != project and (folder in installed or not folder.is_relative_to(standard))
    ]


def _build(project: Path, output: Path) -> None:
    name, version = _identity(project)
    if not (project / "plugin.py").is_file():
        raise _BuildError("there is no plugin.py: put the controllers there, or import them from it")
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        # A copy, because the toolchain sees neither through links nor through import hooks.
        shutil.copytree(_PACKAGE, scratch / "peapod", ignore=shutil.ignore_patterns("__pycache__"))
        (scratch / "_peapod_entry.py").write_text(_ENTRY.format(name=name, version=version), encoding="utf-8")
        command = [sys.executable, "-c", _TOOLCHAIN, "--quiet", "--wit-path", str(scratch / "peapod")]
        command += ["--world", "plugin-with-webhooks", "componentize", "_peapod_entry", "--output", str(output)]
        command += [f"--python-path={path}" for path in (project, scratch, *_libraries(project))]
        # The toolchain would add the packages of whichever environment is active.
        environment = os.environ | {"VIRTUAL_ENV": sys.prefix, "RUST_BACKTRACE": "0"}
        result = subprocess.run(command, cwd=scratch, env=environment, check=False, capture_output=True, text=True)
        if (failure := scratch / "failure").exists():
            raise _BuildError(f"cannot load plugin.py in WebAssembly:\n{failure.read_text(encoding='utf-8')}")
        if result.returncode != 0:
            raise _BuildError(f"componentize-py failed:\n{result.stderr.rstrip()}")


def _main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m peapod.build OUTPUT_FILE")
    try:
        _build(Path.cwd().resolve(), Path(sys.argv[1]).absolute())
    except _BuildError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    _main()
