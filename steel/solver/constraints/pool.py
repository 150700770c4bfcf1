"""Sparse rows: a block has room for a usual row, and the entries of a wider one lie in its world's pool.

So the contacts of a thousand boxes do not reserve the width of a rope beside them. A model whose rows are much alike
has no pool (`capacity.py`). The pool's first entry counts those that are taken. Their order changes no bit.
"""

import warp as wp

from steel.solver.lanes import extended, offset_address, on_cuda, stage
from steel.solver.model.scene import ENTRIES, ROWS, Scene
from steel.solver.model.workspace import ENTRY_WORDS, Block, Entry, World, own_entries, padded


@stage
def has_pool(s: wp.ref[Scene]) -> bool:
    return extended() and s.layout.pool_max > 0


@stage
def pool_of(s: wp.ref[Scene], w: wp.ref[World]) -> wp.array[Entry]:
    own = wp.where(on_cuda(), offset_address(w.spill, s.layout.near_blocks * s.layout.block_words), w.dofs.ptr)
    return wp.array(ptr=offset_address(own, s.layout.pool_offset), shape=(0,), dtype=Entry)


@wp.func_native("""
#if defined(__CUDACC_RTC__)
    return atomicAdd(&pool.data->dof, count);
#else
    return __atomic_fetch_add(&pool.data->dof, count, __ATOMIC_RELAXED);
#endif
""")
def take_entries(pool: wp.array[Entry], count: int) -> int:  # type: ignore[empty-body]
    """Returns how many were taken before. Warp's own atomics are none on a CPU, where workers share the pool."""
    ...


@stage
def empty_pool(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    if has_pool(s) and w.lane == 0:
        pool = pool_of(s, w)
        pool[0].dof = 0


@stage
def dofs_to_root(w: wp.ref[World], start: int) -> int:
    count = int(0)
    link = int(start)
    while link >= 0:
        count += w.links[link].info.dof_count
        link = w.links[link].info.parent
    return count


@stage
def open_row(s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block], most: int) -> wp.array[Entry]:
    """Room for `most` entries if it can be had, or else the block's own. Its length says how many it takes."""
    first = own_entries(block).ptr
    room = int(s.layout.support_max)
    if has_pool(s) and most > room:
        taken = take_entries(pool_of(s, w), padded(most))
        if taken + padded(most) <= s.layout.pool_max:
            first = offset_address(pool_of(s, w).ptr, (1 + taken) * ENTRY_WORDS)
            room = padded(most)
    return wp.array(ptr=first, shape=(room,), dtype=Entry)


@stage
def close_row(s: wp.ref[Scene], block: wp.array[Block], entries: wp.array[Entry], count: int) -> None:
    """Once `count` entries are written. The block gets their address or, if they fit after all, the entries."""
    block[0].support = count
    own = own_entries(block)
    if has_pool(s) and count > s.layout.support_max:
        address = wp.array(ptr=own.ptr, shape=(0,), dtype=wp.uint64)
        address[0] = entries.ptr
    elif has_pool(s) and entries.ptr != own.ptr:
        for k in range(count):
            own[k] = entries[k]


@stage
def entries_of(s: wp.ref[Scene], block: wp.array[Block]) -> wp.array[Entry]:
    first = own_entries(block).ptr
    if has_pool(s):
        elsewhere = wp.array(ptr=first, shape=(0,), dtype=wp.uint64)[0]
        first = wp.where(block[0].support > s.layout.support_max, elsewhere, first)
    return wp.array(ptr=first, shape=(0,), dtype=Entry)


@stage
def is_used_up(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """After a round of rows. If so, those that found no room were dropped, and so are all from here on."""
    used_up = has_pool(s) and pool_of(s, w)[0].dof > s.layout.pool_max
    if used_up:
        w.row_max = -1
        wp.atomic_max(s.memory.demand, ROWS, w.row_count)
        wp.atomic_max(s.memory.demand, ENTRIES, pool_of(s, w)[0].dof)
    return used_up
