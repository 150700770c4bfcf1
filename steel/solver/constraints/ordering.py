"""The order of a round's contacts."""

import warp as wp

from steel.solver.constraints.anchors import MANY_CONTACTS
from steel.solver.lanes import mechanisms, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, block_at, sync


@stage
def row_order(s: wp.ref[Scene], c: int) -> wp.vec4i:
    """By shapes and then by position, whatever order the collision pass found the contacts in.

    PGS stops early and leaves an error that depends on the order, so a change of order would shake a body at rest.
    The key reads as two little-endian 64-bit numbers.
    """
    a = s.contacts.shape0[c]
    b = s.contacts.shape1[c]
    along = wp.dot(s.contacts.point0[c] + 0.61 * s.contacts.point1[c], wp.vec3(0.83, 0.47, 0.29))
    return wp.vec4i(wp.max(a, b), wp.min(a, b), c, int(wp.clamp(along * 1.0e6, -2.0e9, 2.0e9)))


@stage
def keys_at(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.array[wp.vec4i]:
    """Until a contact's block is built, its first words hold its `row_order`, and the next are spare."""
    return wp.array(ptr=block_at(s, w, i).ptr, shape=(0,), dtype=wp.vec4i)


@wp.func
def joined(high: int, low: int) -> wp.int64:
    """Of which the `low` is not negative."""
    return (wp.int64(high) << wp.int64(32)) | wp.int64(wp.uint32(low))


@wp.func
def comes_before(a: wp.vec4i, b: wp.vec4i) -> bool:
    """With no branch: the place decides only where it can break a tie of the shapes."""
    return joined(a[1], a[0]) < joined(b[1], b[0]) + wp.int64(joined(a[3], a[2]) < joined(b[3], b[2]))


@stage
def sort_by_rank(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    for i in range(start + w.lane, end, w.lanes):
        key = keys_at(s, w, i)[0]
        rank = int(start)
        for base in range(start, end, 8):  # so that the loads overlap
            for j in range(8):  # past the end it takes its own key, which does not come before itself
                rank += int(comes_before(keys_at(s, w, wp.where(base + j < end, base + j, i))[0], key))
        block = block_at(s, w, rank)
        block[0].source = key[2]


@stage
def sort_by_insertion(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    """For one lane. The pairs of a small world mostly come in order."""
    for i in range(start + 1, end):
        key = keys_at(s, w, i)[0]
        place = int(i)
        while place > start and comes_before(key, keys_at(s, w, place - 1)[0]):
            keys = keys_at(s, w, place)
            keys[0] = keys_at(s, w, place - 1)[0]
            place -= 1
        keys = keys_at(s, w, place)
        keys[0] = key
    for i in range(start, end):
        block = block_at(s, w, i)
        block[0].source = keys_at(s, w, i)[0][2]


@stage
def merge(s: wp.ref[Scene], w: wp.ref[World], side: int, runs: wp.vec3i, first: int, last: int) -> None:
    """Write places `first` to `last` of the merger of two runs, which are given by their start, middle and end."""
    a = wp.max(runs[0], first - (runs[2] - runs[1]))
    high = wp.min(first, runs[1])
    while a < high:  # where the merge path crosses `first`
        probe = (a + high) // 2
        if comes_before(keys_at(s, w, probe)[side], keys_at(s, w, runs[1] + first - probe - 1)[side]):
            a = probe + 1
        else:
            high = probe
    b = runs[1] + first - a
    for i in range(first, last):
        ours = keys_at(s, w, wp.min(a, runs[1] - 1))[side]
        theirs = keys_at(s, w, wp.min(b, runs[2] - 1))[side]
        left = b == runs[2] or (a < runs[1] and comes_before(ours, theirs))
        keys = keys_at(s, w, i)
        keys[1 - side] = wp.where(left, ours, theirs)
        a += wp.where(left, 1, 0)
        b += wp.where(left, 0, 1)


@stage
def sort_by_merging(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    """Bottom-up merge sort. Each lane writes its own stretch in every pass."""
    share = (end - start + w.lanes - 1) // w.lanes
    own = start + w.lane * share
    stop = wp.min(own + share, end)
    side = int(0)
    width = int(1)
    while width < end - start:
        first = int(own)
        while first < stop:
            low = first - ((first - start) & (2 * width - 1))
            runs = wp.vec3i(low, wp.min(low + width, end), wp.min(low + 2 * width, end))
            merge(s, w, side, runs, first, wp.min(runs[2], stop))
            first = runs[2]
        sync(w)
        side = 1 - side
        width *= 2
    for i in range(own, stop):
        block = block_at(s, w, i)
        block[0].source = keys_at(s, w, i)[side][2]


@stage
def sort_contacts(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    """Give the blocks their contacts in order of their keys."""
    if mechanisms() and end - start > MANY_CONTACTS:
        sort_by_merging(s, w, start, end)
    elif on_cuda():
        sort_by_rank(s, w, start, end)
    else:
        sort_by_insertion(s, w, start, end)
    sync(w)
