"""The few primitives by which a world's lanes meet, vote and add. With one lane they reduce to nothing."""

from typing import TypeAlias

import warp as wp

from steel.solver.lanes import WIDE_THREADS

# A team has the mask of its lanes, which is 0 for a whole block. Then come a bit for each world's first lane in a warp,
# and the first world's mask. Those two are the same for a whole warp, and tell whether its active threads make up
# whole worlds.
Team: TypeAlias = wp.vec3ui


@wp.func
def team_of(thread: int, lanes: int) -> Team:
    world = ~wp.uint32(0) >> wp.uint32(32 - wp.min(lanes, 32))
    mask = wp.where(lanes > 32, wp.uint32(0), world << wp.uint32(thread & 31 & -lanes))
    return Team(mask, ~wp.uint32(0) // world, world)


_MASK = "unsigned mask = team[0];"


@wp.func_native(f"""{_MASK}
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{ STEEL_BLOCK_BARRIER; return; }}
#endif
#if defined(__CUDACC_RTC__)
    // Lanes that are here together need not wait, and bar.warp.sync is slow to find that out for part of a warp.
    asm volatile("{{ .reg .pred p; .reg .b32 here, whole; activemask.b32 here;"
        "and.b32 whole, here, %1; mul.lo.u32 whole, whole, %2; setp.eq.u32 p, whole, here; @p bra.uni DONE;"
        "and.b32 here, here, %0; setp.ne.u32 p, here, %0; @p bar.warp.sync %0; DONE: }}"
        :: "r"(mask), "r"(team[1]), "r"(team[2]) : "memory");
#elif defined(__CUDA_ARCH__)
    __syncwarp(mask);
#endif
""")
def barrier(team: Team) -> None:
    """Wait for the team's lanes, and see what they wrote."""
    ...


@wp.func_native(f"""{_MASK}
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{ STEEL_BLOCK_BARRIER; return; }}
#endif
#if defined(__CUDACC_RTC__)
    asm volatile("" ::: "memory");
#elif defined(__CUDA_ARCH__)
    __syncwarp(mask);
#endif
""")
def in_step(team: Team) -> None:
    """A barrier for lanes that no branch has parted since the last. Those of one warp are still together."""
    ...


def _among_lanes(statement: str) -> str:
    """With `lanes` as its mask. A constant is fastest, and one that differs within a warp is slowest.

    So the active lanes stand in for a world's if they can.
    """
    return f"""
    const unsigned active = __activemask();
    if (__builtin_expect(active == ~0u, 1)) {{
        const unsigned lanes = ~0u; {statement}
    }} else {{
        const bool whole = (active & team[1]) * team[2] == active || __all_sync(active, (active & mask) == mask);
        const unsigned lanes = whole ? active : mask; {statement}
    }}
"""


# Every thread of a block leaves its value on a board, for all to read.
_POST = f"""
        __shared__ float board[{WIDE_THREADS}];
        STEEL_BLOCK_BARRIER;
        board[threadIdx.x] = value;
        STEEL_BLOCK_BARRIER;
"""


@wp.func_native(f"""{_MASK}
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{
        const unsigned bits = __ballot_sync(~0u, predicate);
        const float value = __popc(bits);
        {_POST}
        float before = __popc(bits & ((1u << (threadIdx.x & 31)) - 1u)), all = 0.0f;
        for (unsigned last = 31; last < {WIDE_THREADS}; last += 32) {{
            all += board[last];
            before += last < threadIdx.x ? board[last] : 0.0f;
        }}
        return wp::vec2i((int)before, (int)all);
    }}
#endif
#if defined(__CUDA_ARCH__)
    unsigned bits;
    {_among_lanes("bits = __ballot_sync(lanes, predicate) & mask;")}
    return wp::vec2i(__popc(bits & ((1u << (threadIdx.x & 31)) - 1u)), __popc(bits));
#else
    return wp::vec2i(0, predicate ? 1 : 0);
#endif
""")
def ballot(team: Team, predicate: bool) -> wp.vec2i:
    """How many of the lanes of a team say predicate: before this one, and in all."""
    ...


@wp.func_native(f"""{_MASK}
    unsigned bits = ~0u;
#if defined(__CUDA_ARCH__)
    if (mask != 0) {{ {_among_lanes("bits = (__ballot_sync(lanes, predicate) & mask) >> (__ffs(mask) - 1);")} }}
#endif
    return bits;
""")
def ballot_bits(team: Team, predicate: bool) -> wp.uint32:
    """A bit for each lane that says predicate, from the team's first. A whole block has all of them set."""
    ...


@wp.func_native(f"""{_MASK}
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{ {_POST} return board[lane]; }}
#endif
#if defined(__CUDA_ARCH__)
    {_among_lanes("value = __shfl_sync(lanes, value, __ffs(mask) - 1 + lane);")}
#endif
    return value;
""")
def broadcast(team: Team, value: float, lane: int) -> float:  # type: ignore[empty-body]
    """The value of one of the lanes of a team, counted from their first."""
    ...


def _in_order(width: int) -> str:
    """Adds `values`, of so many components, to `totals`."""
    terms = [(k, part) for k in range(4 * width) for part in range(width)]
    fetch = "".join(
        f"terms[{k}][{part}] = __shfl_sync(lanes, values.c[{part}], low + first + {k});" for k, part in terms
    )
    add = "".join(f"totals.c[{part}] += kept(terms[{k}][{part}], first + {k} - count);" for k, part in terms)
    return f"""{_MASK}
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{
        for (int part = 0; part < {width}; part++) {{
            const float value = values[part];
            {_POST}
            for (int lane = 0; lane < count; lane++) totals[part] += board[lane];
        }}
        return totals;
    }}
#endif
#if defined(__CUDA_ARCH__)
    const int low = __ffs(mask) - 1;
    const auto kept = [](float term, int past) {{  // predicates are few, and each would be waited for
#if defined(__CUDACC_RTC__)
        asm("{{ .reg .b32 sign; shr.s32 sign, %1, 31; and.b32 %0, %0, sign; }}" : "+f"(term) : "r"(past));
        return term;
#else
        return past < 0 ? term : 0.0f;
#endif
    }};
    _Pragma("unroll 1") for (int first = 0; first < count; first += {4 * width}) {{
        float terms[{4 * width}][{width}];
        {_among_lanes(fetch)}
        {add}
    }}
    return totals;
#else
    return count > 0 ? wp::add(totals, values) : totals;
#endif
"""


One: TypeAlias = wp.types.vector(1, float)  # type: ignore[valid-type]


@wp.func_native(_in_order(1))
def sum_lanes(team: Team, totals: One, values: One, count: int) -> One:
    """`totals` plus the values of the first `count` lanes, one by one."""
    ...


@wp.func_native(_in_order(2))
def sum_pairs(team: Team, totals: wp.vec2, values: wp.vec2, count: int) -> wp.vec2: ...


STORE_IF = """
    const auto store_if = [](bool wanted, float& place, float value) {
#if defined(__CUDACC_RTC__) && defined(STEEL_SHARED_WORKSPACE)
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.shared.f32 [%1], %2; }"
            :: "r"((int)wanted), "r"((unsigned)__cvta_generic_to_shared(&place)), "f"(value) : "memory");
#elif defined(__CUDACC_RTC__)
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.f32 [%1], %2; }"
            :: "r"((int)wanted), "l"(&place), "f"(value) : "memory");
#else
        if (wanted) place = value;
#endif
    };
"""


@wp.func_native(STORE_IF + "store_if(wanted, place, value);")
def store_if(wanted: bool, place: wp.ref[float], value: float) -> None:
    """Into the DOFs, coordinates or links. It has no branch, at which lanes would part for a hundred cycles."""
    ...


_BUTTERFLY = """
        for (int distance = 4; distance > 0; distance /= 2)
            for (int k = 0; k < 3; k++) part[k] += __shfl_xor_sync(lanes, part[k], distance);
"""


@wp.func_native(f"""{_MASK}
#if defined(__CUDA_ARCH__)
    mask = mask ? mask : ~0u;
    {_among_lanes(_BUTTERFLY)}
#endif
    return part;
""")
def sum_of_eight(team: Team, part: wp.vec3) -> wp.vec3:
    """Over each eight neighbouring lanes, as ((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7))."""
    ...
