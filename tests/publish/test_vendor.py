"""Fetching pinned packages, from a registry that is a folder."""

import base64
import hashlib
import io
import tarfile

import pytest

from steel.publish.cache import cached
from steel.publish.vendor import Package


@pytest.fixture
def archive(tmp_path, monkeypatch):
    path = tmp_path / "registry/@scope/thing/-/thing-1.0.0.tgz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as tar:
        for name, content in {"package/dist/thing.js": b"code", "package/README.md": b"words"}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    monkeypatch.setenv("npm_config_registry", (tmp_path / "registry").as_uri() + "/")
    monkeypatch.setenv("STEEL_CACHE", str(tmp_path / "cache"))
    return path


def pinned(path):
    return Package("@scope/thing", "1.0.0", base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode())


def test_a_package_is_fetched_once(archive):
    package = pinned(archive)
    assert package.read("dist/thing.js") == {"thing.js": b"code"}
    archive.unlink()
    assert package.read(".md") == {"README.md": b"words"}


def test_a_file_that_differs_from_the_pin_is_refused_and_not_kept(archive):
    package, whole = pinned(archive), archive.read_bytes()
    archive.write_bytes(whole[:-1])
    with pytest.raises(OSError, match="not the pinned file"):
        package.read(".js")
    archive.write_bytes(whole)
    assert package.read(".js") == {"thing.js": b"code"}


def test_a_failed_fetch_names_the_package(archive):
    package = pinned(archive)
    archive.unlink()
    with pytest.raises(OSError, match=r"cannot fetch .*thing-1\.0\.0\.tgz.*npm_config_registry"):
        package.read(".js")


def test_the_cache_keeps_nothing_of_a_failure(archive):
    with pytest.raises(ZeroDivisionError):
        cached("x", lambda: 1 / 0)
    assert cached("x", lambda: b"first").read_bytes() == b"first"
    assert cached("x", lambda: b"second").read_bytes() == b"first"
