"""The two products of a block's entries with a u that one lane holds in registers, as CUDA and as SIMD.

Each takes the address of the entries and their number, which should be known when compiling. Entry k goes with
u[k // 4, k % 4]. Both forms add in the same order.
"""

import warp as wp

# Row r of the entries 4·g to 4·g + 3 is z[r].
_EACH_FOUR = """
    typedef float Four __attribute__((vector_size(16), aligned(4)));
    const Four* entries = (const Four*)address;
    const Four zero = {};
    _Pragma("unroll") for (int g = 0; g < 4; g++) if (4 * g < count) {
        const Four a = entries[4 * g], b = 4 * g + 1 < count ? entries[4 * g + 1] : zero;
        const Four c = 4 * g + 2 < count ? entries[4 * g + 2] : zero, d = 4 * g + 3 < count ? entries[4 * g + 3] : zero;
        const Four ab = __builtin_shufflevector(a, b, 0, 4, 1, 5), cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
        const Four z[3] = {
            __builtin_shufflevector(ab, cd, 0, 1, 4, 5),
            __builtin_shufflevector(ab, cd, 2, 3, 6, 7),
            __builtin_shufflevector(
                __builtin_shufflevector(a, b, 2, 6, 2, 6), __builtin_shufflevector(c, d, 2, 6, 2, 6), 0, 1, 4, 5),
        };
        Four& held = *(Four*)u.data[g];
"""
_EACH_ONE = """
    const wp::vec4* entries = (const wp::vec4*)__builtin_assume_aligned((void*)address, 16);
    _Pragma("unroll") for (int k = 0; k < 16; k++) if (k < count) {
        const wp::vec4 z = entries[k];
        float& held = u.data[k / 4][k % 4];
"""


@wp.func_native(f"""
#if defined(__CUDA_ARCH__)
    float p[3][4] = {{}};
    {_EACH_ONE}
        for (int r = 0; r < 3; r++) p[r][k % 4] = k < 4 ? z[r] * held : p[r][k % 4] + z[r] * held;
    }}
#else
    float __attribute__((vector_size(16))) p[3] = {{}};
    {_EACH_FOUR}
        for (int r = 0; r < 3; r++) p[r] = g == 0 ? z[r] * held : p[r] + z[r] * held;
    }}
#endif
    return wp::vec3(
        (p[0][0] + p[0][2]) + (p[0][1] + p[0][3]),
        (p[1][0] + p[1][2]) + (p[1][1] + p[1][3]),
        (p[2][0] + p[2][2]) + (p[2][1] + p[2][3]));
""")
def row_velocities(address: wp.uint64, count: int, u: wp.mat44) -> wp.vec3:
    """Σ z·u."""
    ...


@wp.func_native(f"""
#if defined(__CUDA_ARCH__)
    {_EACH_ONE}
#else
    {_EACH_FOUR}
#endif
        held = ((held + z[0] * impulse[0]) + z[1] * impulse[1]) + z[2] * impulse[2];
    }}
    return u;
""")
def after_impulse(address: wp.uint64, count: int, u: wp.mat44, impulse: wp.vec3) -> wp.mat44:
    """u + z·λ."""
    ...
