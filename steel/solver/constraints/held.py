"""The products of a block's entries with a u that one lane holds in registers, as CUDA and as SIMD.

Each takes the number of entries, which should be known when compiling. Entry k goes with u[k // 4, k % 4], and its
word r is at [k // 4 + 4·r, k % 4] of the `Entries`. Both forms add in the same order.
"""

from typing import TypeAlias

import warp as wp

from steel.solver.constraints.rounding import ROUNDED
from steel.solver.lanes import stage
from steel.solver.model.workspace import CHUNK, TORSION, Block, World

HELD = wp.constant(5 * CHUNK)  # the most entries
Entries: TypeAlias = wp.types.matrix((16, 4), float)  # type: ignore[valid-type]
Places: TypeAlias = wp.types.vector(HELD, int)  # type: ignore[valid-type]

_EACH_FOUR = """
    typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
    _Pragma("unroll") for (int g = 0; g < 4; g++) if (4 * g < count) {
        const auto word = [&](int r) -> Four& { return *(Four*)z.data[g + 4 * r]; };
"""
_EACH_ONE = """
    _Pragma("unroll") for (int k = 0; k < 15; k++) if (k < count) {
        const auto word = [&](int r) -> float& { return z.data[k / 4 + 4 * r][k % 4]; };
"""


def _each(statement: str) -> str:
    """For each entry, or four of them, with its `word`s and the u that is `held`."""
    return f"""{ROUNDED}
#if defined(__CUDA_ARCH__)
    {_EACH_ONE}
        float& held = u.data[k / 4][k % 4];
#else
    {_EACH_FOUR}
        Four& held = *(Four*)u.data[g];
#endif
        {statement}
    }}
"""


def _products(rows: int, first: int) -> str:
    """sum(r) is that of word `first` + r times u."""
    factors = f"word({first} + r), held"
    return f"""
#if defined(__CUDA_ARCH__)
    float p[{rows}][4] = {{}};
    #define PART p[r][k % 4]
    #define BEGINS k < 4
#else
    float __attribute__((vector_size(16))) p[{rows}] = {{}};
    #define PART p[r]
    #define BEGINS g == 0
#endif
    {_each(f"for (int r = 0; r < {rows}; r++) PART = BEGINS ? times({factors}) : multiply_add({factors}, PART);")}
    #undef PART
    #undef BEGINS
    const auto sum = [&](int r) {{ return (p[r][0] + p[r][2]) + (p[r][1] + p[r][3]); }};
"""


@wp.func
def is_held(b: Block, least: int, most: int) -> bool:
    """Whether a block has so many entries, and can be solved with their u in registers."""
    return wp.uint32(b.support - least) <= wp.uint32(most - least) and b.kind != TORSION


@wp.func_native(f"""
    wp::mat_t<16, 4, float> z;
#if defined(__CUDA_ARCH__)
    const wp::vec4* entries = (const wp::vec4*)__builtin_assume_aligned((void*)address, 16);
    {_EACH_ONE}
        const wp::vec4 entry = entries[k];
        for (int r = 0; r < 4; r++) word(r) = k < present ? entry[r] : 0.0f;
    }}
#else
    {_EACH_FOUR}
        const Four* entries = (const Four*)address + 4 * g;
        const Four zero = {{}}, a = entries[0], b = 4 * g + 1 < count ? entries[1] : zero;
        const Four c = 4 * g + 2 < count ? entries[2] : zero, d = 4 * g + 3 < count ? entries[3] : zero;
        const Four ab = __builtin_shufflevector(a, b, 0, 4, 1, 5), cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
        const Four ef = __builtin_shufflevector(a, b, 2, 6, 3, 7), gh = __builtin_shufflevector(c, d, 2, 6, 3, 7);
        word(0) = __builtin_shufflevector(ab, cd, 0, 1, 4, 5);
        word(1) = __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
        word(2) = __builtin_shufflevector(ef, gh, 0, 1, 4, 5);
        word(3) = __builtin_shufflevector(ef, gh, 2, 3, 6, 7);
    }}
#endif
    return z;
""")
def load_entries(address: wp.uint64, count: int, present: int) -> Entries:
    """CUDA reads `count`, and keeps only those that are `present`."""
    ...


@wp.func_native(_products(3, 0) + "return wp::vec3(sum(0), sum(1), sum(2));")
def row_velocities(z: Entries, count: int, u: wp.mat44) -> wp.vec3:
    """Σ z·u."""
    ...


@wp.func_native(_each("for (int r = 0; r < 3; r++) held = multiply_add(word(r), by[r], held);") + "return u;")
def after_impulse(z: Entries, count: int, u: wp.mat44, by: wp.vec3) -> wp.mat44:
    """u + z·λ."""
    ...


@wp.func_native(_products(1, 3) + "return sum(0);")
def summed_velocity(z: Entries, count: int, u: wp.mat44) -> float:  # type: ignore[empty-body]
    """The same two, for the summed row that a manifold's second contact has in place of its DOFs."""
    ...


@wp.func_native(_each("held = multiply_add(word(3), by, held);") + "return u;")
def after_common_impulse(z: Entries, count: int, u: wp.mat44, by: float) -> wp.mat44: ...


@stage
def gather(w: wp.ref[World], dofs: Places, count: int) -> wp.mat44:
    u = wp.mat44()
    for k in range(wp.static(HELD)):
        if k < count:
            u[k // 4, k % 4] = w.dofs[dofs[k]].u
    return u
