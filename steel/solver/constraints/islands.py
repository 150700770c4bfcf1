"""Islands: the trees that rows join, found by union-find. Each converges by itself, and on a lane of its own.

The visits of a large island are shared among the lanes by level scheduling. A visit's level is one above that of the
last visit to either of its trees, so visits of one level touch nothing in common, and taking the levels in turn gives
the result of taking the blocks in turn. In a pile that would make hundreds of levels, so past the first few a contact
takes the lowest that both its trees have free, as in greedy graph colouring.
"""

import warp as wp

from steel.solver.constraints.pool import entries_of
from steel.solver.lanes import offset_address, stage
from steel.solver.model.scene import Island, Node, Scene, Visit
from steel.solver.model.workspace import CONTACT, NODE_WORDS, TENDON, VISIT_WORDS, Block, World, block_at, sync
from steel.solver.teams import ballot, broadcast

# An island with more visits than this is solved by all lanes.
LARGE_ISLAND = wp.constant(24)
ORDERED_LEVELS = wp.constant(8)
# Node.flags
UNSOLVED = wp.constant(1)
TOUCHING = wp.constant(2)


@stage
def nodes_of(s: wp.ref[Scene], w: wp.ref[World]) -> wp.array[Node]:
    first = offset_address(s.memory.nodes.ptr, w.index * s.layout.link_max * NODE_WORDS)
    return wp.array(ptr=first, shape=(0,), dtype=Node)


@stage
def visits_of(s: wp.ref[Scene], w: wp.ref[World]) -> wp.array[Visit]:
    first = offset_address(s.memory.visits.ptr, w.index * s.layout.block_max * VISIT_WORDS)
    return wp.array(ptr=first, shape=(0,), dtype=Visit)


@wp.func
def find(nodes: wp.array[Node], link: int) -> int:
    """The first root of a link's island, with path halving."""
    i = int(link)
    while nodes[i].label != i:
        nodes[i].label = nodes[nodes[i].label].label
        i = nodes[i].label
    return i


@wp.func
def occupy(nodes: wp.array[Node], tree: int, level: int) -> None:
    nodes[tree].level = wp.max(nodes[tree].level, level + 1)
    if level < 31:
        nodes[tree].taken = nodes[tree].taken | (1 << level)


@stage
def trees_of(s: wp.ref[Scene], w: wp.ref[World], nodes: wp.array[Node], block: wp.array[Block]) -> wp.vec3i:
    """The roots of a block's two trees, which may be the same or -1, and whether it has a third, as a tendon may."""
    entries = entries_of(s, block)
    trees = wp.vec3i(-1, -1, 0)
    k = int(0)
    while k < block[0].support:
        link = w.dofs[entries[k].dof].link
        k += wp.where(block[0].kind == TENDON, 1, w.links[link].info.dof_count)  # any other has all DOFs of a link
        tree = nodes[link].tree
        if trees[0] < 0:
            trees = wp.vec3i(tree, tree, 0)
        elif trees[0] == trees[1]:
            trees[1] = tree
        elif tree != trees[0] and tree != trees[1]:
            trees[2] = 1
    return trees


@stage
def label_islands(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Give each node its island's label, and chain the visits by level. False if a block joins over two trees."""
    nodes = nodes_of(s, w)
    visits = visits_of(s, w)
    sync(w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        root = int(i)
        while w.links[root].info.parent >= 0:
            root = w.links[root].info.parent
        node = Node()
        node.tree = root
        node.label = root
        nodes[i] = node
    sync(w)
    tangled = bool(False)
    for i in range(w.lane, w.block_count, w.lanes):
        block = block_at(s, w, i)
        visits[i].head = -1
        visits[i].next = block[0].manifold
        if block[0].manifold > 0:
            visits[i].level = int(block[0].kind == CONTACT)
            trees = trees_of(s, w, nodes, block)
            visits[i].trees = wp.vec2i(trees[0], trees[1])
            tangled = tangled or trees[2] != 0
    sync(w)
    if w.lane == 0:
        i = int(0)
        while i < w.block_count:
            count = visits[i].next
            a = visits[i].trees[0]
            b = visits[i].trees[1]
            if a >= 0:
                level = wp.max(nodes[a].level, nodes[b].level)
                taken = nodes[a].taken | nodes[b].taken
                if level >= ORDERED_LEVELS and visits[i].level != 0 and taken != 0x7FFFFFFF:
                    level = int(0)
                    while (taken >> level) & 1 != 0:
                        level += 1
                occupy(nodes, a, level)
                occupy(nodes, b, level)
                visits[i].next = visits[level].head
                visits[level].head = i
                ours = find(nodes, a)
                theirs = find(nodes, b)
                nodes[wp.max(ours, theirs)].label = wp.min(ours, theirs)
                nodes[a].visit_count = nodes[a].visit_count + 1
            i += count
        for link in range(w.info.link_count):  # a label is below its link, and so is final by now
            nodes[link].label = nodes[nodes[link].label].label
    sync(w)
    return ballot(w.team, tangled)[1] == 0


@stage
def list_islands(s: wp.ref[Scene], w: wp.ref[World], solved: int) -> wp.vec2i:
    """List those with a block past the first `solved`, the small first. Returns how many are small, and in all."""
    nodes = nodes_of(s, w)
    visits = visits_of(s, w)
    counts = wp.vec2i()
    if w.lane == 0:
        for i in range(w.info.link_count):
            first = nodes[i].label
            nodes[first].member_count = nodes[first].member_count + 1
            if first != i:
                nodes[first].visit_count = nodes[first].visit_count + nodes[i].visit_count
        i = int(0)
        while i < w.block_count:
            block = block_at(s, w, i)
            if visits[i].trees[0] >= 0:
                first = nodes[visits[i].trees[0]].label
                flags = wp.where(i >= solved, UNSOLVED, 0) | wp.where(block[0].kind == CONTACT, TOUCHING, 0)
                nodes[first].flags = nodes[first].flags | flags
            i += block[0].manifold

        # A counting sort: from here on, the counts say where an island's next entry goes.
        island = Island()
        for large in range(2):
            counts[0] = counts[1]
            for i in range(w.links[0].info.level_end):
                node = nodes[i]
                if node.flags & UNSOLVED != 0 and node.level >= 0 and (large == 1 or node.visit_count <= LARGE_ISLAND):
                    island.visit_start = island.visit_end
                    island.visit_end += node.visit_count
                    island.member_start = island.member_end
                    island.member_end += node.member_count
                    island.touching = node.flags & TOUCHING
                    s.memory.islands[w.index * s.layout.link_max + counts[1]] = island
                    counts[1] += 1
                    nodes[i].visit_count = island.visit_start
                    nodes[i].member_count = island.member_start
                    nodes[i].level = -1
        for i in range(w.info.link_count):
            first = nodes[i].label
            if nodes[first].flags & UNSOLVED != 0:
                place = nodes[first].member_count
                nodes[first].member_count = place + 1
                nodes[place].member = wp.vec2i(w.links[i].info.dof, w.links[i].info.dof_count)
        for level in range(w.block_count):
            i = visits[level].head
            if i < 0:
                break
            while i >= 0:
                first = nodes[visits[i].trees[0]].label
                if nodes[first].flags & UNSOLVED != 0:
                    place = nodes[first].visit_count
                    nodes[first].visit_count = place + 1
                    visits[place].block = i
                    visits[place].level = level
                i = visits[i].next
    sync(w)
    return wp.vec2i(int(broadcast(w.team, float(counts[0]), 0)), int(broadcast(w.team, float(counts[1]), 0)))
