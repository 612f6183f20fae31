import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

SDK = Path(__file__).parent.parent


def test_a_wheel_made_from_the_source_package_holds_the_contract(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, SDK], check=True)
    (wheel,) = map(ZipFile, tmp_path.glob("*.whl"))
    # A source package cannot hold a link, so this is a copy.
    assert wheel.read("peapod/plugin.wit") == (SDK / "../../wit/plugin.wit").read_bytes()
    assert {"peapod/py.typed", "peapod/world.wit"} <= set(wheel.namelist())
