"""The few primitives by which several threads, or lanes, share one world.

On CUDA a world has 4 to 32 lanes of one warp. Elsewhere it has one, and these reduce to nothing. Lanes only ever split
loops of independent work, and no sum runs across them, so their number changes no bit of a result.
"""

import warp as wp

THREADS = 128
SHARED_WORDS = 12032  # 47 KiB a block, which leaves room for four blocks on a multiprocessor

# Debug mode would check indices against the lengths of the workspace's views, which state none.
MODULE_OPTIONS = {"enable_backward": False, "mode": "release"}

# A function that takes the scene or the workspace must be inlined, or CUDA copies them into slow local memory.
stage = wp.func(inline=True)


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    return true;
#else
    return false;
#endif
""")
def on_cuda() -> bool:
    """Known when compiling, so that the other targets lose their lane arithmetic."""
    ...


@wp.func_native(f"""
#if defined(__CUDA_ARCH__)
    __shared__ float words[{SHARED_WORDS}];
    return (wp::uint64)words;
#else
    return 0;
#endif
""")
def shared_memory() -> wp.uint64:
    """The address of the block's shared memory."""
    ...


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    __syncwarp(mask);
#endif
""")
def barrier(mask: wp.uint32) -> None:
    """Wait for the lanes of `mask`, and see what they wrote."""
    ...


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    const unsigned ayes = __ballot_sync(mask, aye) & mask;
    return wp::vec2i(__popc(ayes & ((1u << (threadIdx.x & 31)) - 1u)), __popc(ayes));
#else
    return wp::vec2i(0, aye ? 1 : 0);
#endif
""")
def vote(mask: wp.uint32, aye: bool) -> wp.vec2i:
    """How many of the lanes of `mask` say aye: before this one, and in all."""
    ...
