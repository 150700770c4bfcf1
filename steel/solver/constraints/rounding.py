"""Products whose rounding is spelled out.

CUDA fuses a product with a sum where it likes, and not alike in each copy of an inlined function. A world must get the
same bits from whichever copy of PGS its batch calls for. Other targets never fuse.
"""

import warp as wp

ROUNDED = """
#if defined(__CUDACC_RTC__)
    const auto times = [](float a, float b) { return __fmul_rn(a, b); };
    const auto multiply_add = [](float a, float b, float c) { return __fmaf_rn(a, b, c); };
#else
    const auto times = [](auto a, auto b) { return a * b; };
    const auto multiply_add = [](auto a, auto b, auto c) { return c + a * b; };
#endif
"""


@wp.func_native(ROUNDED + "return times(a, b);")
def times(a: float, b: float) -> float: ...  # type: ignore[empty-body]


@wp.func_native(ROUNDED + "return multiply_add(a, b, c);")
def multiply_add(a: float, b: float, c: float) -> float: ...  # type: ignore[empty-body]


@wp.func
def dot_product(a: wp.vec2, b: wp.vec2) -> float:
    return multiply_add(a[1], b[1], times(a[0], b[0]))


@wp.func
def plus_multiple(start: wp.vec2, direction: wp.vec2, amount: float) -> wp.vec2:
    return wp.vec2(multiply_add(direction[0], amount, start[0]), multiply_add(direction[1], amount, start[1]))


@wp.func
def inner_product(a: wp.vec3, b: wp.vec3) -> float:
    """This and the next are the same in three dimensions."""
    return multiply_add(a[2], b[2], multiply_add(a[1], b[1], times(a[0], b[0])))


@wp.func
def plus_scaled(start: wp.vec3, direction: wp.vec3, amount: float) -> wp.vec3:
    pair = plus_multiple(wp.vec2(start[1], start[2]), wp.vec2(direction[1], direction[2]), amount)
    return wp.vec3(multiply_add(direction[0], amount, start[0]), pair[0], pair[1])
