"""Where the book's sources are."""

from pathlib import Path

PAGE_SUFFIXES = (".ipynb", ".md")


def packaged_book() -> Path:
    """The folder that holds `_toc.yml` and `book/`: inside a wheel, or the checkout that the package runs from."""
    package = Path(__file__).parents[1]
    return package / "_book" if (package / "_book").is_dir() else package.parent


def find_page(book: Path, name: str) -> Path:
    """A page of the book, given its path or the end of its entry in `_toc.yml`, such as `springs`."""
    from sphinx_external_toc.parsing import parse_toc_yaml

    if Path(name).is_file() and Path(name).resolve().is_relative_to(book):
        return Path(name).resolve()
    entries = list(parse_toc_yaml(book / "_toc.yml"))
    wanted = "/" + name.removesuffix(".ipynb").removesuffix(".md")
    stems = [book / entry for entry in entries if f"/{Path(entry).with_suffix('').as_posix()}".endswith(wanted)]
    found = [path for stem in stems for suffix in PAGE_SUFFIXES if (path := stem.with_suffix(suffix)).is_file()]
    if len(found) > 1:
        raise ValueError(f"{name!r} could be {' or '.join(str(path.relative_to(book)) for path in found)}")
    if not found:
        raise ValueError(f"there is no page {name!r}; the book has {', '.join(Path(e).stem for e in entries)}")
    return found[0]
