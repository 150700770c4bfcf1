"""What a kernel is compiled for: its target, its tier, and on CUDA the threads, or lanes, that share one world.

There a world has 2 to 32 lanes of one warp or, if it is large, a whole thread block. Elsewhere it has one. Lanes only
ever split loops of independent work, and any sum across them is taken in a fixed order (`teams.py`), so their number
changes no bit of a result.
"""

import warp as wp

THREADS = 64  # in a block: few enough for each to have all 255 registers
BLOCKS = 4  # that run at once on a multiprocessor
WIDE_THREADS = THREADS * BLOCKS  # in a block of the kernel whose workspace is in global memory
SHARED_WORDS = 12288  # 48 KiB a block

# A function that takes the scene or the workspace must be inlined, or CUDA copies them into slow local memory. Left to
# itself, its budget for inlining runs out at a function that any edit may change. See also `cuda_code.py`.
stage = wp.func(inline=True)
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


@stage
def at_once() -> int:
    """How many items a lane takes in one turn of a loop. A GPU waits for each load, unless several overlap."""
    return wp.where(on_cuda(), 4, 1)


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
