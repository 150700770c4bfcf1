"""How the kernels are compiled for CUDA.

Every stage is inlined into one function, and several of NVVM's passes take time in proportion to its size for each call
or loop in it. So they should meet it as late, and with as few of either, as can be.
"""

# Warp wraps negative indices and multiplies in 64 bits, which is a third of a step's instructions. No index here is
# negative, and `capacity.layout` keeps every array under 4 GiB. It also aligns every struct whose size is a multiple
# of 16 bytes, and none of Newton's arrays that a step reads has such entries. No range counts down, either.
# A lane goes round most loops once, so unrolling them would only add branches, code and minutes of compiling.
_ARRAYS = """
namespace wp {
template <typename T> __forceinline__ T* address(const array_t<T>& a, int i)
{
    void* p = (char*)a.data + (unsigned)i * (unsigned)a.strides[0];
    return (T*)(sizeof(T) % 16 ? p : __builtin_assume_aligned(p, 16));
}
template <typename T> __forceinline__ void array_store(const array_t<T>& a, int i, T value) { *address(a, i) = value; }
__forceinline__ bool iter_cmp(range_t& r)
{
    asm volatile(".pragma \\"nounroll\\";" : "+r"(r.i));
    return r.i < r.end;
}
}
"""

# Warp writes the arithmetic of vectors and matrices as loops, of which a step would have thousands.
_UNROLLED = r"""
namespace wp {
template <unsigned N, typename F> inline void each(F f)
{
    if constexpr (N > 1) each<N - 1>(f);
    f(N - 1);
}
#define VECTOR(N, T, value) { vec_t<N, T> v; each<N>([&](unsigned i) { v.c[i] = value; }); return v; }
#define MATRIX(R, C, T, value) { mat_t<R, C, T> m; \
    each<R * C>([&](unsigned k) { const unsigned i = k / C, j = k % C; m.data[i][j] = value; }); return m; }
#define FOLD(N, T, first, next) { T r = first; each<N - 1>([&](unsigned i) { i++; r = next; }); return r; }
#define VECTORS(N, T) \
    inline vec_t<N, T> add(vec_t<N, T> a, vec_t<N, T> b) VECTOR(N, T, a.c[i] + b.c[i]) \
    inline vec_t<N, T> sub(vec_t<N, T> a, vec_t<N, T> b) VECTOR(N, T, a.c[i] - b.c[i]) \
    inline vec_t<N, T> mul(vec_t<N, T> a, T b) VECTOR(N, T, a.c[i] * b) \
    inline vec_t<N, T> cw_mul(vec_t<N, T> a, vec_t<N, T> b) VECTOR(N, T, a.c[i] * b.c[i]) \
    inline vec_t<N, T> abs(vec_t<N, T> a) VECTOR(N, T, abs(a.c[i])) \
    inline T min(vec_t<N, T> a) FOLD(N, T, a.c[0], min(r, a.c[i])) \
    inline T max(vec_t<N, T> a) FOLD(N, T, a.c[0], max(r, a.c[i])) \
    inline T dot(vec_t<N, T> a, vec_t<N, T> b) FOLD(N, T, a.c[0] * b.c[0], r + a.c[i] * b.c[i]) \
    inline T length(vec_t<N, T> a) { return sqrt(dot(a, a)); } \
    inline vec_t<N, T> normalize(vec_t<N, T> a) { T l = length(a); VECTOR(N, T, l > T(kEps) ? a.c[i] / l : T(0)) }
#define MAT(R, C, T) const mat_t<R, C, T>&
#define MATRICES(R, C, T) \
    inline mat_t<R, C, T> add(MAT(R, C, T) a, MAT(R, C, T) b) MATRIX(R, C, T, a.data[i][j] + b.data[i][j]) \
    inline mat_t<R, C, T> sub(MAT(R, C, T) a, MAT(R, C, T) b) MATRIX(R, C, T, a.data[i][j] - b.data[i][j]) \
    inline mat_t<R, C, T> neg(MAT(R, C, T) a) MATRIX(R, C, T, -a.data[i][j]) \
    inline mat_t<R, C, T> mul(MAT(R, C, T) a, T b) MATRIX(R, C, T, a.data[i][j] * b) \
    inline mat_t<R, C, T> outer(const vec_t<R, T>& a, const vec_t<C, T>& b) MATRIX(R, C, T, a.c[i] * b.c[j]) \
    inline mat_t<C, R, T> transpose(MAT(R, C, T) a) MATRIX(C, R, T, a.data[j][i]) \
    inline vec_t<C, T> extract(MAT(R, C, T) a, int row) VECTOR(C, T, a.data[row][i]) \
    inline void assign_inplace(mat_t<R, C, T>& a, int row, vec_t<C, T>& b) \
        { each<C>([&](unsigned j) { a.data[row][j] = b.c[j]; }); }
#define IN_SPACE(T) VECTORS(2, T) VECTORS(3, T) VECTORS(4, T) MATRICES(3, 3, T) \
    inline vec_t<3, T> mul(MAT(3, 3, T) a, const vec_t<3, T>& b) \
        VECTOR(3, T, a.data[i][0] * b.c[0] + a.data[i][1] * b.c[1] + a.data[i][2] * b.c[2]) \
    inline vec_t<3, T> mul(const vec_t<3, T>& b, MAT(3, 3, T) a) \
        VECTOR(3, T, a.data[0][i] * b.c[0] + a.data[1][i] * b.c[1] + a.data[2][i] * b.c[2]) \
    inline mat_t<3, 3, T> diag(const vec_t<3, T>& a) MATRIX(3, 3, T, i == j ? a.c[i] : T(0)) \
    inline T trace(MAT(3, 3, T) a) FOLD(3, T, a.data[0][0], r + a.data[i][i])
IN_SPACE(float) IN_SPACE(double) VECTORS(6, float) VECTORS(8, float)
MATRICES(3, 8, float) MATRICES(6, 8, float) MATRICES(8, 3, float) MATRICES(8, 8, float)
}
"""

# These stages are simplified each by itself before they are inlined, as their calls go through a pointer that NVVM sees
# through only later. The macro adds `Late()` to both a stage's definition and its calls. In the one that declares a
# pointer to a function. In the others it is a value, which selects the overload that takes the detour.
# Arguments go by value, so a stage that returns a tuple does not compile.
LATE_STAGES = (
    *("collide", "collide_pair", "kinematics", "apply_forces", "factorize", "integrate_positions", "store_anchors"),
    *("add_rows", "allocate_contacts", "allocate_joint_rows", "fill_range", "rows_of", "find_anchor"),
    *(
        "pgs",
        "dense_pgs",
        "visit_in_registers",
        "visit_in_memory",
        "visit_in_strands",
        "iterate_in_turns",
        "load_turn",
        "take_turns",
    ),
    *("after_euler_step", "observe", "record", "energy", "external_work", "run_controllers"),
)
_DETOUR = r"""
struct Late {};
template <typename F> __forceinline__ F seen_later(F f) { F a[2] = {f, f}, b[2]; memcpy(b, a, sizeof a); return b[1]; }
#define DETOUR(name) \
    template <typename... A> __forceinline__ auto name##_now(const A... a) { return name(nullptr, a...); } \
    template <typename... A> __forceinline__ auto name(Late, A... a) { return seen_later(name##_now<A...>)(a...); }
"""
_LATE = "".join(f"DETOUR({name}_0)\n#define {name}_0(...) {name}_0(Late(), __VA_ARGS__)\n" for name in LATE_STAGES)

# Half of all calls in Warp's code only move a value. Each comes after `wp::`, for which `yes` stands in.
_MOVES = """
namespace wp { constexpr bool yes = true; }
#define load(place, ...) yes ? *(place) : *(place)
#define store(place, value) yes ? *(place) = (value) : *(place)
#define copy(value) yes ? (value) : (value)
#define assign(target, value) yes ? (target) = (value) : (target)
#define where(condition, a, b) yes && (condition) ? (a) : (b)
"""

CUDA_PREAMBLE = _ARRAYS + _UNROLLED + _DETOUR + _LATE + _MOVES
