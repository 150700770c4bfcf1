"""The wheel holds all that the command needs outside the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def files(folder):
    found = (path.relative_to(ROOT) for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path.as_posix() for path in found if not {"__pycache__", ".ipynb_checkpoints"} & set(path.parts)}


def test_the_wheel_carries_the_package_and_the_book(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == files("steel") | {f"steel/_book/{name}" for name in {"_config.yml", "_toc.yml", *files("book")}}

    (tmp_path / "steel/_book/book/only_in_the_wheel.txt").touch()
    subprocess.run([sys.executable, "-m", "steel", "lab", "--copy-only"], cwd=tmp_path, check=True)
    assert (tmp_path / "steel-book/only_in_the_wheel.txt").exists()
    assert (tmp_path / "steel-book/joints/springs.ipynb").exists()
