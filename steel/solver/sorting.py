"""Batcher's bitonic sort, whose comparisons do not depend on the data, so that lanes can share them."""

import warp as wp


@wp.func
def first_pass() -> wp.vec2i:
    """A pass is the size of the runs that are being merged, and the distance between the items that it compares."""
    return wp.vec2i(2, 1)


@wp.func
def is_sorted_before(stage: wp.vec2i, count: int) -> bool:
    return stage[0] >= 2 * count


@wp.func
def next_pass(stage: wp.vec2i) -> wp.vec2i:
    return wp.where(stage[1] > 1, wp.vec2i(stage[0], stage[1] // 2), wp.vec2i(2 * stage[0], stage[0]))


@wp.func
def partner(i: int, stage: wp.vec2i) -> int:
    """The item to compare with. The lesser always goes to the lower place, so any count can be sorted."""
    return i ^ wp.where(2 * stage[1] == stage[0], stage[0] - 1, stage[1])
