"""The third-party scripts that a page needs, from pinned npm packages and from the installed widget packages."""

import base64
import gzip
import hashlib
import http.client
import os
import tarfile
import urllib.request
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from .cache import cached
from .progress import working


class Package(NamedTuple):
    name: str
    version: str
    sha512: str

    def download(self) -> bytes:
        from jupyterlab.commands import YARN_DEFAULT_REGISTRY  # where JupyterLab fetches its own npm packages

        registry = os.environ.get("npm_config_registry", YARN_DEFAULT_REGISTRY)  # noqa: SIM112 (npm's own name)
        url = f"{registry.rstrip('/')}/{self.name}/-/{self.name.rpartition('/')[2]}-{self.version}.tgz"
        try:
            with working(f"fetching {self.name} {self.version}, once"), urllib.request.urlopen(url, timeout=60) as got:
                archive = got.read()
        except (OSError, http.client.HTTPException) as error:
            raise OSError(f"cannot fetch {url}: {error}. Set npm_config_registry to use a mirror.") from None
        if base64.b64encode(hashlib.sha512(archive).digest()).decode() != self.sha512:
            raise OSError(f"{url} is not the pinned file: its SHA-512 differs")
        return gzip.decompress(archive)

    def read(self, *endings: str) -> dict[str, bytes]:
        """The package's files whose paths have one of these endings, by file name."""
        archive = cached(f"npm-{hashlib.sha256(self.sha512.encode()).hexdigest()[:16]}.tar", self.download)
        with tarfile.open(archive) as tar:
            found = (member for member in tar if member.name.endswith(endings))
            return {Path(member.name).name: file.read() for member in found if (file := tar.extractfile(member))}


REQUIRE = Package(
    "requirejs", "2.3.8", "7/cTSLOdYkNBNJcDMWf+luFvMriVm7eYxp4BcFCsAX0wF421Vyce5SXP17c+Jd5otXKGNehIonFlyQXSowL6Mw=="
)
MANAGER = Package(
    "@jupyter-widgets/html-manager",
    "1.0.15",
    "5thBIV6ymNgmPVOHvzx+gGy8ZSKmSazhtGw4/c4xJDVzRhG9PTeQsRjF3FUTopvFi//SABeNz1yp47bCrJ3CQA==",
)
MATHJAX = Package(
    "mathjax", "3.2.2", "Bt+SSVU8eBG27zChVewOicYs7Xsdt40qm4+UpHyX7k0/O9NliPc+x77k1/FEsPsjKPZGJvtRZM1vO+geW0OhGw=="
)

# The name by which a widget asks for a module, and the Python package and file that hold it.
_MODULES = {
    "three": ("pythreejs", "static/three.js"),
    "jupyter-threejs": ("pythreejs", "static/index.js"),
    "anywidget": ("anywidget", "nbextension/index.js"),
}


def widgets_script() -> str:
    """One script that renders the widget state stored in a page, and asks for no other file."""
    sources = {name: files(package).joinpath(path).read_text("utf-8") for name, (package, path) in _MODULES.items()}
    # anywidget gives up on a widget that takes 2 s to start, which a busy phone can.
    sources["anywidget"] = sources["anywidget"].replace("AbortSignal.timeout(2e3)", "AbortSignal.timeout(6e5)")
    modules = [f'((define) => {{\n{source}\n}})(steelDefine("{name}"));' for name, source in sources.items()]
    parts = [
        REQUIRE.read("package/require.js")["require.js"].decode(),
        files(__package__).joinpath("js/widgets.js").read_text("utf-8"),
        *modules,
        MANAGER.read("dist/embed-amd.js")["embed-amd.js"].decode(),
    ]
    return "\n;\n".join(parts)


def book_files() -> dict[str, bytes]:
    """The scripts and fonts that all pages of a book share, and their licences."""
    notices = [
        f"{package.name} {package.version}\n\n".encode() + b"\n".join(package.read("/LICENSE", ".LICENSE.txt").values())
        for package in (REQUIRE, MANAGER, MATHJAX)
    ]
    notices.append(files("pythreejs").joinpath("static/index.js.LICENSE.txt").read_bytes())
    return {
        "widgets.js": widgets_script().encode(),
        "LICENSES.txt": b"\n\n".join(notices),
        **MANAGER.read(".woff2"),
        **MATHJAX.read("es5/tex-svg-full.js"),
    }
