"""How the kernels are compiled for a CPU, and for WebAssembly. None of this changes a bit of a finite result."""

from typing import Any

import warp as wp

# Inlining every stage takes three times as long to compile, and LLVM's own limits leave small structs in memory.
# Most loops go round a few times, for which an unrolled copy is never reached.
_LLVM_OPTIONS = ("-inlinehint-threshold=2000", "-inline-threshold=700", "-unroll-runtime=false")

# Warp wraps negative indices and lets ranges count down. No index here is negative, and no range counts down. Its
# `where` picks an address, which keeps both values out of registers, and its `clamp` allows for a bound that is NaN.
# An array of one of Steel's own structs is never a slice, so its stride is known. Nor is any that a simulation has.
_SCALARS = """
#undef WP_FORCEINLINE
#define WP_FORCEINLINE inline
namespace wp {
template <typename T> constexpr bool is_record = __is_class(T);
template <unsigned N, typename T> constexpr bool is_record<vec_t<N, T>> = false;
template <unsigned N, unsigned M, typename T> constexpr bool is_record<mat_t<N, M, T>> = false;
template <typename T> constexpr bool is_record<transform_t<T>> = false;
template <typename T> inline T* address(const array_t<T>& a, int i)
{
    return STEEL_CONTIGUOUS || is_record<T> ? a.data + i : (T*)((char*)a.data + (size_t)i * a.strides[0]);
}
template <typename T> inline T& index(array_t<T>& a, int i) { return *address(a, i); }
template <typename T> inline void array_store(const array_t<T>& a, int i, T value) { *address(a, i) = value; }
inline bool iter_cmp(range_t& r) { return r.i < r.end; }
template <typename T> inline T where(bool condition, const T& a, const T& b)
{
    T chosen = b;
    if (condition) chosen = a;
    return chosen;
}
template <typename T> inline T plain_clamp(T x, T low, T high)
{
    x = x > low ? x : low;
    return x < high ? x : high;
}
}
#define clamp plain_clamp
"""

# A vector of four or eight floats, and each row of a matrix of so many columns, is one SIMD register.
_SIMD = r"""
namespace wp {
#define BY_ROWS(C, row) { mat_t<N, C, float> m; \
    _Pragma("unroll") for (unsigned i = 0; i < N; i++) *(Pack##C*)m.data[i] = row; return m; }
#define WHOLE(C, value) { vec_t<C, float> v; *(Pack##C*)v.c = value; return v; }
#define PACKED(C) \
    typedef float Pack##C __attribute__((vector_size(4 * C), aligned(4), may_alias)); \
    typedef vec_t<C, float> Row##C; \
    template <unsigned N> using Rows##C = mat_t<N, C, float>; \
    inline Pack##C& pack(const float (&numbers)[C]) { return *(Pack##C*)numbers; } \
    inline Row##C add(const Row##C& a, const Row##C& b) WHOLE(C, pack(a.c) + pack(b.c)) \
    inline Row##C sub(const Row##C& a, const Row##C& b) WHOLE(C, pack(a.c) - pack(b.c)) \
    inline Row##C cw_mul(const Row##C& a, const Row##C& b) WHOLE(C, pack(a.c) * pack(b.c)) \
    inline Row##C mul(const Row##C& a, float b) WHOLE(C, pack(a.c) * b) \
    template <unsigned N> inline Row##C extract(const Rows##C<N>& m, int i) WHOLE(C, pack(m.data[i])) \
    template <unsigned N> inline void assign_inplace(Rows##C<N>& m, int i, Row##C& row) \
        { pack(m.data[i]) = pack(row.c); } \
    template <unsigned N> inline Rows##C<N> add(const Rows##C<N>& a, const Rows##C<N>& b) \
        BY_ROWS(C, pack(a.data[i]) + pack(b.data[i])) \
    template <unsigned N> inline Rows##C<N> sub(const Rows##C<N>& a, const Rows##C<N>& b) \
        BY_ROWS(C, pack(a.data[i]) - pack(b.data[i])) \
    template <unsigned N> inline Rows##C<N> mul(const Rows##C<N>& a, float b) BY_ROWS(C, pack(a.data[i]) * b) \
    template <unsigned N> inline Rows##C<N> outer(const vec_t<N, float>& a, const Row##C& b) \
        BY_ROWS(C, a.c[i] * pack(b.c))
PACKED(4) PACKED(8)
}
"""


_GIVEN_FLAGS = "-march=native" if wp.config.cpu_compiler_flags is None else wp.config.cpu_compiler_flags
_FLAGS = [_GIVEN_FLAGS, "-mprefer-vector-width=256", *(f"-mllvm {option}" for option in _LLVM_OPTIONS)]


def module_options(contiguous: bool) -> dict[str, Any]:
    """For a kernel whose arrays are all `contiguous`, or one that takes the user's."""
    preamble = f"#define STEEL_CONTIGUOUS {int(contiguous)}\n{_SCALARS}{_SIMD}"
    return {
        "enable_backward": False,
        "optimization_level": 3,
        "mode": "release",  # debug mode would check indices against the lengths of the workspace's views, which are 0
        "fuse_fp": False,  # WebAssembly has no fused multiply-add: without it, the CPU rounds as a page does
        "cpu_compiler_flags": " ".join(_FLAGS),
        "extra_build_options": wp.ModuleBuildOptions(extra_cpu_preamble=preamble),
    }
