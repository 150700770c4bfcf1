"""How the kernels are compiled for a CPU, and for WebAssembly. None of this changes a bit of a finite result."""

import warp as wp

# Inlining every stage takes three times as long to compile, and LLVM's own limits leave small structs in memory.
INLINING = ("-mllvm", "-inlinehint-threshold=2000", "-mllvm", "-inline-threshold=700")

# Warp wraps negative indices and lets ranges count down. No index here is negative, and no range counts down. Its
# `where` picks an address, which keeps both values out of registers, and its `clamp` allows for a bound that is NaN.
# An array of one of Steel's own structs is never a slice, so its stride is known.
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
    return is_record<T> ? a.data + i : (T*)((char*)a.data + (size_t)i * a.strides[0]);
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

# A vector of four floats, and each row of a matrix of four columns, is one SIMD register.
_SIMD = """
namespace wp {
typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
template <unsigned N> using Rows = mat_t<N, 4, float>;
inline Four& four(const float* first) { return *(Four*)first; }
inline vec4 vector_of(Four value) { vec4 v; four(v.c) = value; return v; }
inline vec4 add(const vec4& a, const vec4& b) { return vector_of(four(a.c) + four(b.c)); }
inline vec4 sub(const vec4& a, const vec4& b) { return vector_of(four(a.c) - four(b.c)); }
inline vec4 mul(const vec4& a, float b) { return vector_of(four(a.c) * b); }
template <unsigned N> inline vec4 extract(const Rows<N>& m, int i) { return vector_of(four(m.data[i])); }
template <unsigned N> inline void assign_inplace(Rows<N>& m, int i, vec4& row) { four(m.data[i]) = four(row.c); }
#define BY_ROWS(row) { Rows<N> m; _Pragma("unroll") for (unsigned i = 0; i < N; i++) four(m.data[i]) = row; return m; }
template <unsigned N> inline Rows<N> add(const Rows<N>& a, const Rows<N>& b) BY_ROWS(four(a.data[i]) + four(b.data[i]))
template <unsigned N> inline Rows<N> sub(const Rows<N>& a, const Rows<N>& b) BY_ROWS(four(a.data[i]) - four(b.data[i]))
template <unsigned N> inline Rows<N> mul(const Rows<N>& a, float b) BY_ROWS(four(a.data[i]) * b)
template <unsigned N> inline Rows<N> outer(const vec_t<N, float>& a, const vec4& b) BY_ROWS(a.c[i] * four(b.c))
}
"""
CPU_PREAMBLE = _SCALARS + _SIMD

_GIVEN_FLAGS = "-march=native" if wp.config.cpu_compiler_flags is None else wp.config.cpu_compiler_flags
MODULE_OPTIONS = {
    "enable_backward": False,
    "mode": "release",  # debug mode would check indices against the lengths of the workspace's views, which state none
    "fuse_fp": False,  # WebAssembly has no fused multiply-add: without it, the CPU rounds as a page does
    "cpu_compiler_flags": " ".join([_GIVEN_FLAGS, "-mprefer-vector-width=256", *INLINING]),
    "extra_build_options": wp.ModuleBuildOptions(extra_cpu_preamble=CPU_PREAMBLE),
}
