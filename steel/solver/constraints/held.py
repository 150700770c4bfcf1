"""The products of a block's entries with a u that one lane holds in registers, as CUDA and as SIMD.

Each takes the number of entries, which should be known when compiling. Entry k goes with u[k // 4, k % 4], and its
word r is at [k // 4 + 4·r, k % 4] of the `Entries`. Both forms add in the same order.
"""

import re
from collections.abc import Iterable
from typing import TypeAlias

import warp as wp

from steel.solver.constraints.rounding import ROUNDED
from steel.solver.model.workspace import CHUNK, TORSION, Block, Dof
from steel.solver.teams import STORE_IF

HELD = wp.constant(5 * CHUNK)  # the most entries
Entries: TypeAlias = wp.types.matrix((16, 4), float)  # type: ignore[valid-type]
Places: TypeAlias = wp.types.vector(HELD, int)  # type: ignore[valid-type]

_FOUR = "typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));\n"


def _each_entry(statement: str, order: Iterable[int] = range(HELD)) -> str:
    """Written out, as each loop adds to CUDA's compile time. `word(r)` is a word of entry k of z."""
    statement = re.sub(r"word\((\d)\)", r"z.data[k / 4 + 4 * \1][k % 4]", statement)
    return "".join(f"if ({k} < count) {{ const int k = {k}; {statement} }}\n" for k in order)


def _each_four(statement: str) -> str:
    """`word(r)` is that of the four entries from 4·g on."""
    statement = re.sub(r"word\((\d)\)", r"(*(Four*)z.data[g + 4 * \1])", statement)
    return _FOUR + f'_Pragma("unroll") for (int g = 0; g < 4; g++) if (4 * g < count) {{ {statement} }}\n'


def _either(on_cuda: str, otherwise: str) -> str:
    return f"{ROUNDED}\n#if defined(__CUDA_ARCH__)\n{on_cuda}\n#else\n{otherwise}\n#endif\n"


def _updated(statement: str) -> str:
    """For each entry, or four of them, with the u that is `held`."""
    one, four = "float& held = u.data[k / 4][k % 4];", "Four& held = *(Four*)u.data[g];"
    return _either(_each_entry(one + statement), _each_four(four + statement)) + "return u;"


def _products(*rows: int) -> str:
    """sum(p[r]) is that of word r times u."""

    def terms(part: str, begins: str, held: str) -> str:
        product = "p[R]{0} = {1} ? times(word(R), {2}) : multiply_add(word(R), {2}, p[R]{0});"
        return "".join(product.format(part, begins, held).replace("R", str(r)) for r in rows)

    one = "float p[4][4] = {};" + _each_entry(terms("[k % 4]", "k < 4", "u.data[k / 4][k % 4]"))
    four = "float __attribute__((vector_size(16))) p[4] = {};" + _each_four(terms("", "g == 0", "*(Four*)u.data[g]"))
    return _either(one, four) + "const auto sum = [](const auto& q) { return (q[0] + q[2]) + (q[1] + q[3]); };"


@wp.func
def is_held(b: Block, least: int, most: int) -> bool:
    """Whether a block has so many entries, and can be solved with their u in registers."""
    return wp.uint32(b.support - least) <= wp.uint32(most - least) and b.kind != TORSION


_LOAD_ONE = "const wp::vec4 entry = ((const wp::vec4*)__builtin_assume_aligned((void*)address, 16))[k];" + "".join(
    f"word({r}) = k < present ? entry.c[{r}] : 0.0f;" for r in range(4)
)
_LOAD_FOUR = """
    const Four* entries = (const Four*)address + 4 * g;
    const Four zero = {}, a = entries[0], b = 4 * g + 1 < count ? entries[1] : zero;
    const Four c = 4 * g + 2 < count ? entries[2] : zero, d = 4 * g + 3 < count ? entries[3] : zero;
    const Four ab = __builtin_shufflevector(a, b, 0, 4, 1, 5), cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    const Four ef = __builtin_shufflevector(a, b, 2, 6, 3, 7), gh = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    word(0) = __builtin_shufflevector(ab, cd, 0, 1, 4, 5);
    word(1) = __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
    word(2) = __builtin_shufflevector(ef, gh, 0, 1, 4, 5);
    word(3) = __builtin_shufflevector(ef, gh, 2, 3, 6, 7);
"""


@wp.func_native("wp::mat_t<16, 4, float> z;" + _either(_each_entry(_LOAD_ONE), _each_four(_LOAD_FOUR)) + "return z;")
def load_entries(address: wp.uint64, count: int, present: int) -> Entries:
    """CUDA reads `count`, and keeps only those that are `present`."""
    ...


# A place is a DOF's index or, in CUDA's shared memory, the very address of its u.
_PLACE = """
#if defined(__CUDACC_RTC__) && defined(STEEL_SHARED_WORKSPACE)
    const auto place_of = [&](int dof) { return (int)__cvta_generic_to_shared(&dofs.data[dof].u); };
    const auto u_at = [&](int place) -> float& { return *(float*)__cvta_shared_to_generic((unsigned)place); };
#else
    const auto place_of = [&](int dof) { return dof; };
    const auto u_at = [&](int place) -> float& { return dofs.data[place].u; };
#endif
"""
_LOAD_PLACE = "const int own = ((const int*)address)[4 * k + 3]; places.c[k] = place_of(dof = k < present ? own : dof);"


@wp.func_native(f"{_PLACE} wp::vec_t<{HELD}, int> places; int dof = 0; {_each_entry(_LOAD_PLACE)} return places;")
def load_places(dofs: wp.array[Dof], address: wp.uint64, count: int, present: int) -> Places:
    """Those of their DOFs. The last that is `present` stands for the rest."""
    ...


@wp.func_native(f"{_PLACE} wp::mat44 u; {_each_entry('u.data[k / 4][k % 4] = u_at(places.c[k]);')} return u;")
def gather(dofs: wp.array[Dof], places: Places, count: int) -> wp.mat44: ...


_STORE = "store_if(wanted, u_at(places.c[k]), u.data[k / 4][k % 4]);"


@wp.func_native(_PLACE + STORE_IF + _each_entry(_STORE, reversed(range(HELD))))
def scatter(dofs: wp.array[Dof], places: Places, count: int, u: wp.mat44, wanted: bool) -> None:
    """Backwards, as padding repeats the last DOF."""
    ...


@wp.func_native(_products(0, 1, 2) + "return wp::vec3(sum(p[0]), sum(p[1]), sum(p[2]));")
def row_velocities(z: Entries, count: int, u: wp.mat44) -> wp.vec3:
    """Σ z·u."""
    ...


@wp.func_native(_updated("".join(f"held = multiply_add(word({r}), by.c[{r}], held);" for r in range(3))))
def after_impulse(z: Entries, count: int, u: wp.mat44, by: wp.vec3) -> wp.mat44:
    """u + z·λ."""
    ...


@wp.func_native(_products(3) + "return sum(p[3]);")
def summed_velocity(z: Entries, count: int, u: wp.mat44) -> float:  # type: ignore[empty-body]
    """The same two, for the summed row that a manifold's second contact has in place of its DOFs."""
    ...


@wp.func_native(_updated("held = multiply_add(word(3), by, held);"))
def after_common_impulse(z: Entries, count: int, u: wp.mat44, by: float) -> wp.mat44: ...
