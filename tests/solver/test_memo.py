"""A remembered result is used again only while all that was read for it has the same content."""

from types import SimpleNamespace

import numpy as np
import pytest

from steel.solver.arrays import host, is_above
from steel.solver.model import memo


@memo.remembered
def chosen(model, *, scale=1):
    return scale * host(model, "a" if is_above(model, "switch").any() else "b")


def subject(**changes):
    return SimpleNamespace(**{"switch": np.ones(1), "a": np.zeros(4, np.int32), "b": np.ones(2)} | changes)


def test_only_the_answers_to_what_was_asked_count():
    first = chosen(subject())
    assert chosen(subject(switch=np.full(1, 7.0), b=None)) is first and not first.flags.writeable
    assert chosen(subject(switch=np.zeros(1))).tolist() == [1, 1]
    assert chosen(subject(), scale=2) is not first and chosen(subject()) is first


@pytest.mark.parametrize("other", [np.zeros(4, np.float32), np.zeros((2, 2), np.int32), None])
def test_the_same_bytes_in_another_type_or_shape_are_another_content(other):
    assert chosen(subject()) is not chosen(subject(a=other))


def test_a_result_that_read_an_object_of_unknown_content_is_never_used_again():
    inner = memo.remembered(lambda model: model.part.value)
    model = SimpleNamespace(part=SimpleNamespace(value=1))
    assert inner(model) == 1
    model.part.value = 2
    assert inner(model) == 2


def test_an_attribute_may_come_and_go():
    optional = memo.remembered(lambda model: getattr(model, "value", 0))
    assert [optional(SimpleNamespace(**has)) for has in ({}, {"value": 1}, {}, {"value": 2})] == [0, 1, 0, 2]


def test_neither_large_results_nor_many_are_kept():
    large = subject(a=np.zeros(memo.MAX_BYTES, np.uint8))
    assert chosen(large) is not chosen(large)
    first = chosen(subject())
    for i in range(memo.ENTRIES):
        chosen(subject(a=np.full(4, i + 1)))
    assert chosen(subject()) is not first
