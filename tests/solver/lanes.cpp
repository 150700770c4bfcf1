// CUDA's lanes as coroutines, so that a CPU can run the simulation kernel's GPU branches. See test_lanes.py.
// A lane runs all the way to its next barrier before another has a turn, so a missing barrier changes the result.
#include <setjmp.h>
#include <ucontext.h>

namespace emulated {

struct Lane {
    jmp_buf place;
    ucontext_t start;
    bool begun, ended, predicate;
    float value;
    alignas(16) char stack[1 << 18];
};

Lane lanes[256];
jmp_buf scheduler;
struct Index { unsigned x; } thread;
unsigned ballots[8];
bool shared;

inline Lane& own() { return lanes[thread.x % 256]; }

inline void wait() {
    if (!_setjmp(own().place)) _longjmp(scheduler, 1);
}

inline unsigned vote(bool predicate) {
    own().predicate = predicate;
    wait();
    return ballots[thread.x % 256 / 32];
}

inline float shuffle(float value, int source) {
    own().value = value;
    wait();
    value = lanes[thread.x % 256 / 32 * 32 + source % 32].value;
    wait();
    return value;
}

__attribute__((noinline)) void resume(Lane& lane) {
    if (_setjmp(scheduler)) return;
    if (lane.begun) _longjmp(lane.place, 1);
    lane.begun = true;
    setcontext(&lane.start);
}

}

#undef WP_FORCEINLINE
#define WP_FORCEINLINE inline  // which compiles sooner

#define __CUDA_ARCH__ 900
#define STEEL_SHARED_WORKSPACE emulated::shared
#define STEEL_BLOCK_BARRIER emulated::wait()
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __activemask() 2u  // never a whole world
#define __all_sync(mask, predicate) false
#define __syncwarp(mask) (__popc(mask) > 1 ? emulated::wait() : void())
#define __ballot_sync(mask, predicate) (__popc(mask) > 1 ? emulated::vote(predicate) : (predicate) ? mask : 0u)
#define __shfl_sync(mask, value, source) (__popc(mask) > 1 ? emulated::shuffle(value, source) : value)
#define __shfl_xor_sync(mask, value, distance) __shfl_sync(mask, value, (threadIdx.x & 31) ^ distance)
#define __ffs __builtin_ffs
#define __popc __builtin_popcount
#define threadIdx (emulated::Index{emulated::thread.x % 256})
#define atan2f(y, x) wp::atan2((double)(y), (double)(x))
#define cbrtf(x) wp::cbrt((double)(x))

// THE KERNEL

static ARGUMENTS* arguments;

static void live() {
    THREAD<false>({{1 << 30}, 1 << 30, 1}, emulated::thread.x, arguments);
    emulated::own().ended = true;
    _longjmp(emulated::scheduler, 1);
}

// Run the `count` lanes of one world, from thread `first`. Returns 1 if some ended while others were at a barrier.
extern "C" int run_world(ARGUMENTS* given, unsigned first, unsigned count, int backwards, int in_shared) {
    using namespace emulated;
    arguments = given;
    shared = in_shared;
    for (unsigned i = first; i < first + count; i++) {
        Lane& lane = lanes[i % 256];
        lane.begun = lane.ended = false;
        getcontext(&lane.start);
        lane.start.uc_stack.ss_sp = lane.stack;
        lane.start.uc_stack.ss_size = sizeof lane.stack;
        makecontext(&lane.start, live, 0);
    }
    unsigned ended = 0;
    while (!ended) {
        unsigned bits[8] = {};
        for (unsigned turn = 0; turn < count; turn++) {
            thread.x = first + (backwards ? count - 1 - turn : turn);
            resume(own());
            ended += own().ended;
            bits[thread.x % 256 / 32] |= unsigned(own().predicate) << thread.x % 32;
        }
        for (unsigned warp = 0; warp < 8; warp++) ballots[warp] = bits[warp];
    }
    return ended != count;
}
