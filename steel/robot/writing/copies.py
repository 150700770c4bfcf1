"""Which of an MJCF robot's files have to be written anew, and their paths to the others."""

import os
from pathlib import Path

from steel.robot.document import Node, descendants
from steel.robot.mjcf.files import Files
from steel.robot.paths import is_relative, relative
from steel.robot.writing.elements import Elements
from steel.robot.writing.text import Text

_FOLDERS = {"mesh": "meshdir", "hfield": "meshdir", "skin": "meshdir", "flexcomp": "meshdir", "texture": "texturedir"}


def place_copies(files: Files, elements: Elements, texts: dict[Path, Text], out: Path) -> dict[Path, Path]:
    """Where each copy goes, the main file's first. An included file is copied only if it has to change."""
    folder, main = out.parent, elements.main
    references = {path: [n for n in descendants(root) if n in files.targets] for path, root in files.roots.items()}
    owners = {path: path for path in elements.mains}
    for path in files.roots:  # a file comes after the one that includes it
        owners |= {files.targets[node]: owners[path] for node in references[path] if node.tag == "include"}
    assets = {path: _own_assets(files, elements, path, owners[path]) for path in files.roots}
    copies = {main: out}

    def moved(path: Path) -> bool:
        return path in copies and path.parent.resolve() != folder.resolve()

    def stale(path: Path, node: Node) -> bool:
        """MuJoCo looks beside the main file first, and only then beside the one with the reference."""
        target, name = files.targets[node], node.attrib["file"]
        lost = (
            moved(owners[path]) and is_relative(name) and (node.tag == "model" or not _is(path.parent / name, target))
        )
        shadowed = moved(owners[path]) and (folder / name).exists() and not _is(folder / name, target)
        return target in copies or lost or shadowed

    def changes(path: Path) -> bool:
        adrift = bool(assets[path]) and moved(owners[path])  # their paths depend on meshdir, which will change
        return texts[path].edited or adrift or any(stale(path, node) for node in references[path])

    while new := [path for path in files.roots if path not in copies and changes(path)]:
        for path in new:
            name = f"{out.stem}.{path.name}"
            taken = any(copy.name == name for copy in copies.values())
            copies[path] = folder / (f"{out.stem}.{len(copies)}.{path.name}" if taken else name)
    for path in copies:
        for node in references[path]:
            if (target := files.targets[node]) in copies or moved(path) or moved(owners[path]):
                texts[path].set(node, {"file": relative(copies.get(target, target), folder)})
        for node, key, value in assets[path] if moved(path) or moved(owners[path]) else ():
            texts[path].set(node, {key: value})
        if path == owners[path] and moved(path):
            _keep_folders(files, elements, texts, path, copies, [p for p in files.roots if owners[p] == path])
    return copies


def _is(path: Path, target: Path) -> bool:
    return path.exists() and path.samefile(target)


def _asset_folder(elements: Elements, main: Path, key: str) -> Path:
    compilers = reversed(elements.under(elements.root(main), "compiler"))
    stated = (e.node.attrib[k] for e in compilers for k in (key, "assetdir") if k in e.node.attrib)
    return main.parent / next(stated, "").replace("\\", "/")


def _assets(root: Node) -> list[tuple[Node, str]]:
    """Each element that names an asset's file, and the attribute that does."""
    return [
        (node, key) for node in descendants(root) if node.tag in _FOLDERS for key in node.attrib if key[:4] == "file"
    ]


def _own_assets(files: Files, elements: Elements, path: Path, main: Path) -> list[tuple[Node, str, str]]:
    """Assets that an included file has beside itself, each with its attribute and its path from the model's folder."""
    found = []
    for node, key in _assets(files.roots[path]):
        home, name = _asset_folder(elements, main, _FOLDERS[node.tag]), node.attrib[key]
        if is_relative(name) and not os.path.exists(home / name) and os.path.exists(path.parent / name):
            found.append((node, key, relative(path.parent / name, home)))
    return found


def _keep_folders(
    files: Files, elements: Elements, texts: dict[Path, Text], main: Path, copies: dict[Path, Path], own: list[Path]
) -> None:
    """Point meshdir and texturedir back at the assets, so that every asset's own path stays as it is."""
    root = elements.root(main)
    for key in sorted({_FOLDERS[node.tag] for path in own for node, _ in _assets(files.roots[path])}):
        value = relative(_asset_folder(elements, main, key).resolve(), copies[main].parent)
        last = [e for e in elements.under(root, "compiler") if {key, "assetdir"} & e.node.attrib.keys()][-1:]
        if last and last[0].path in copies:
            texts[last[0].path].set(last[0].node, {key: value})
        elif last:  # a later element overrules it
            texts[main].set(texts[main].last(root.node, "compiler"), {key: value})
        else:
            texts[main].set(texts[main].child(root.node, "compiler"), {key: value})
