"""The few primitives by which several threads, or lanes, share one world.

On CUDA a world has 2 to 32 lanes of one warp or, if it is large, a whole thread block, whose mask is 0. Elsewhere it
has one, and these reduce to nothing. Lanes only ever split loops of independent work, and any sum across them is taken
in a fixed order, so their number changes no bit of a result.
"""

import warp as wp

THREADS = 64  # in a block: few enough for each to have all 255 registers
BLOCKS = 4  # that run at once on a multiprocessor
WIDE_THREADS = THREADS * BLOCKS  # in a block of the kernel whose workspace is in global memory
SHARED_WORDS = 12032  # 47 KiB a block

# A function that takes the scene or the workspace must end up inlined, or CUDA copies them into slow local memory.
# The compiler does that of its own accord, and simplifies each first. Forcing them all takes four times as long.
stage = wp.func
# So only those are forced that it would find too large. `tests/solver/test_cuda_build.py` names any that is missed.
trunk = wp.func(inline=True)
# One that is large and takes neither is better called: compiling takes far longer than in proportion to a function.
routine = wp.func(inline=False)


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    return true;
#else
    return false;
#endif
""")
def on_cuda() -> bool:  # type: ignore[empty-body]
    """Known when compiling, so that the other targets lose their lane arithmetic."""
    ...


# A kernel is compiled for one of three tiers, each with the stages of the one before. See `Topology.tier`.
TREES, MECHANISMS, EXTENDED = range(3)


@wp.func_native(f"""
#if defined(STEEL_TIER)
    return STEEL_TIER;
#else
    return {EXTENDED};
#endif
""")
def tier() -> int:  # type: ignore[empty-body]
    """Known when compiling, so that a kernel loses the stages that its models have no use for."""
    ...


@stage
def mechanisms() -> bool:
    return tier() >= MECHANISMS


@stage
def extended() -> bool:
    return tier() >= EXTENDED


@wp.func_native(f"""
#if defined(STEEL_SHARED_WORKSPACE)
    __shared__ __align__(16) float words[{SHARED_WORDS}];
    if (STEEL_SHARED_WORKSPACE) return (wp::uint64)(words + offset);
#endif
    return otherwise;
""")
def shared_memory(offset: int, otherwise: wp.uint64) -> wp.uint64:
    """The address of a word of the block's shared memory, in a kernel that is compiled to use it (`compile.py`)."""
    ...


@wp.func_native("""
#if defined(__CUDA_ARCH__) && defined(__CUDACC_RTC__) && !defined(STEEL_SHARED_WORKSPACE)
    asm volatile("prefetch.L1 [%0];" :: "l"(address));
#endif
""")
def prefetch(address: wp.uint64) -> None:
    """Start to fetch a line of a workspace that lies in a GPU's global memory."""
    ...


@wp.func_native("return (wp::uint64)((float*)address + count);")
def offset_address(address: wp.uint64, count: int) -> wp.uint64:
    """The address `count` words further on. As pointer arithmetic, so that CUDA can tell which memory it lies in."""
    ...


@wp.func_native("""
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) { STEEL_BLOCK_BARRIER; return; }
#endif
#if defined(__CUDA_ARCH__)
    // Lanes that are here together need not wait, and __syncwarp is slow to find that out for part of a warp.
    if ((__activemask() & mask) != mask) __syncwarp(mask);
    asm volatile("" ::: "memory");
#endif
""")
def barrier(mask: wp.uint32) -> None:
    """Wait for the lanes of `mask`, and see what they wrote."""
    ...


def _among_lanes(statement: str) -> str:
    """With `lanes` as its mask. One that differs within a warp is slow, so the active lanes stand in if they can."""
    return f"""
    const unsigned active = __activemask();
    if (__all_sync(active, (active & mask) == mask)) {{ const unsigned lanes = active; {statement} }}
    else {{ const unsigned lanes = mask; {statement} }}
"""


# Every thread of a block leaves its value on a board, for all to read.
_POST = f"""
        __shared__ float board[{WIDE_THREADS}];
        STEEL_BLOCK_BARRIER;
        board[threadIdx.x] = value;
        STEEL_BLOCK_BARRIER;
"""


@wp.func_native(f"""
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
def ballot(mask: wp.uint32, predicate: bool) -> wp.vec2i:
    """How many of the lanes of `mask` say predicate: before this one, and in all."""
    ...


@wp.func_native(f"""
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{ {_POST} return board[lane]; }}
#endif
#if defined(__CUDA_ARCH__)
    {_among_lanes("value = __shfl_sync(lanes, value, __ffs(mask) - 1 + lane);")}
#endif
    return value;
""")
def broadcast(mask: wp.uint32, value: float, lane: int) -> float:  # type: ignore[empty-body]
    """The value of one of the lanes of `mask`, counted from their first."""
    ...


@wp.func_native(f"""
#if defined(STEEL_BLOCK_BARRIER)
    if (mask == 0) {{
        {_POST}
        for (int lane = 0; lane < count; lane++) total += board[lane];
        return total;
    }}
#endif
#if defined(__CUDA_ARCH__)
    _Pragma("unroll 1") for (int first = 0; first < count; first += 4) {{
        float terms[4];
        {_among_lanes("for (int k = 0; k < 4; k++) terms[k] = __shfl_sync(lanes, value, __ffs(mask) - 1 + first + k);")}
        for (int k = 0; k < 4; k++) total = first + k < count ? total + terms[k] : total;
    }}
    return total;
#else
    return count > 0 ? total + value : total;
#endif
""")
def sum_lanes(mask: wp.uint32, total: float, value: float, count: int) -> float:  # type: ignore[empty-body]
    """`total` plus the values of the first `count` lanes, one by one."""
    ...


_BUTTERFLY = """
        for (int distance = 4; distance > 0; distance /= 2)
            for (int k = 0; k < 3; k++) part[k] += __shfl_sync(lanes, part[k], (threadIdx.x & 31) ^ distance);
"""


@wp.func_native(f"""
#if defined(__CUDA_ARCH__)
    mask = mask ? mask : ~0u;
    {_among_lanes(_BUTTERFLY)}
#endif
    return part;
""")
def sum_of_eight(mask: wp.uint32, part: wp.vec3) -> wp.vec3:
    """Over each eight neighbouring lanes, as ((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7))."""
    ...
