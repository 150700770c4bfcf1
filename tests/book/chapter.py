"""What the chapters' tests share."""

import functools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import yaml

from steel.experiment import chapters
from steel.simulation.evaluate import evaluate_batch

BOOK = Path(__file__).parents[2] / "book"
TOC = yaml.safe_load((BOOK.parent / "_toc.yml").read_text())
PAGES = [TOC["root"], *(chapter["file"] for part in TOC["parts"] for chapter in part["chapters"])]
# The chapters that each take a problem, and those of them that declare experiments on scenes of their own.
CHAPTERS = [
    chapter["file"].removeprefix("book/")
    for part in TOC["parts"]
    if part["caption"] not in ("Start", "Inside", "Reference")
    for chapter in part["chapters"]
]
WITH_SCENES = [chapter for chapter in CHAPTERS if chapter not in ("robots/your_robot", "control/fit", "robots/cloth")]


class Chapter(SimpleNamespace):
    """A chapter's variables, and its prose."""

    def says(self, sentence, *numbers):
        """Assert that the prose has this sentence, with measured numbers formatted into it."""
        said = sentence.format(*numbers)
        assert said.replace("-", "−") in self.prose.replace("-", "−"), said

    def pressed(self, experiment, label):
        """The run after a click on a suggestion, which the prose must mention."""
        assert f"**{label}" in self.prose
        return experiment.run(next(item.values for item in experiment.tries if item.label == label))


def prose(name):
    return "\n".join(text for kind, _, text in chapters.cells(BOOK / f"{name}.ipynb") if kind == "markdown")


@functools.cache
def read(name):
    return Chapter(**{**chapters.load(BOOK / f"{name}.ipynb"), "prose": prose(name)})


def grid(sweep):
    """Each axis's value in every cell."""
    return np.meshgrid(*sweep.axes.values(), indexing="ij")


def drawn(sweep, label):
    """The side of a map's boundary that each cell lies on."""
    values = sweep.fixed | dict(zip(sweep.axes, grid(sweep), strict=True))
    return evaluate_batch(sweep.boundary[label].json(), values).reshape(sweep.values.shape) != 0


def assert_within_one_cell(measured, predicted):
    """Two regions differ only in cells that touch the predicted one's edge."""
    assert predicted.any() and not predicted.all()
    padded = np.pad(predicted, 1, mode="edge")
    neighbours = np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])
    edge = (neighbours != predicted).any(axis=0)
    np.testing.assert_array_equal(measured[~edge], predicted[~edge])
