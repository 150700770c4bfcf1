"""Fork and join on a CPU: the thread that steps a large world shares its longest loops with worker threads.

It posts a job at the end of the workspace, wakes the workers (`simulation/workers.py`), and takes chunks of the job as
they do. So it only ever waits for a chunk that has been begun. The items of a job have nothing in common, and who takes
which changes no bit. Without workers, and on CUDA, the whole range is one chunk.

A chunk is its start, its end, and whether it is part of a job.
"""

import warp as wp

from steel.solver.lanes import offset_address, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, words

# Job.kind
COLLIDE = wp.constant(0)  # pairs of shapes
FILL = wp.constant(1)  # blocks
SOLVE = wp.constant(2)  # islands
CHUNKS = wp.constant(32)
# Fewer pairs or blocks than this take about as long as a thread takes to wake.
WORTH_SHARING = wp.constant(320)
MAX_WORKERS = wp.constant(7)  # a third of a step is serial, so more would gain little


@wp.struct
class Job:
    # From the host: the C library's write and sched_yield, and a pipe in which each ticket wakes a worker.
    write: wp.uint64
    give_way: wp.uint64
    pipe: int
    ticket: int  # tells a worker which simulation calls
    workers: int
    scene: wp.uint64  # the addresses of the two that the stage was given
    world: wp.uint64
    kind: int
    start: int
    count: int
    arguments: wp.vec2i
    untaken: int  # chunks
    unfinished: int


JOB_WORDS = wp.constant(words(Job))


def _native(body: str, otherwise: str = "") -> str:
    return f"#if defined(__CUDA_ARCH__)\n{otherwise}\n#else\n{body}\n#endif\n"


@wp.func_native(
    _native(f"""
    auto& posted = *job.data;
    posted.scene = (size_t)&s;
    posted.world = (size_t)&w;
    posted.unfinished = chunks;
    __atomic_store_n(&posted.untaken, chunks, __ATOMIC_RELEASE);
    wp::int32 tickets[{MAX_WORKERS}];
    for (auto& ticket : tickets) ticket = posted.ticket;
    ((long (*)(int, const void*, size_t))(size_t)posted.write)(posted.pipe, tickets, 4 * posted.workers);
""")
)
def post(job: wp.array[Job], s: wp.ref[Scene], w: wp.ref[World], chunks: int) -> None: ...


@wp.func_native(_native("return __atomic_sub_fetch(&job.data->untaken, 1, __ATOMIC_ACQUIRE);", "return -1;"))
def take(job: wp.array[Job]) -> int:  # type: ignore[empty-body]
    """A chunk's number, from the last down, or a negative one. Nothing else of a job may be read before this."""
    ...


@wp.func_native(_native("__atomic_sub_fetch(&job.data->unfinished, 1, __ATOMIC_RELEASE);"))
def finish_chunk(job: wp.array[Job]) -> None: ...


@wp.func_native(
    _native("""
    auto give_way = (wp::int32 (*)())(size_t)job.data->give_way;
    while (__atomic_load_n(&job.data->unfinished, __ATOMIC_ACQUIRE)) give_way();
""")
)
def join(job: wp.array[Job]) -> None: ...


@stage
def job_of(s: wp.ref[Scene]) -> wp.array[Job]:
    workspace = s.memory.workspace
    return wp.array(ptr=offset_address(workspace.ptr, workspace.shape[0] - JOB_WORDS), shape=(0,), dtype=Job)


@stage
def take_chunk(job: wp.array[Job]) -> wp.vec3i:
    k = take(job)
    if k < 0:
        return wp.vec3i()
    count = job[0].count
    chunks = wp.min(count, CHUNKS)
    return wp.vec3i(job[0].start + count * k // chunks, job[0].start + count * (k + 1) // chunks, 1)


@stage
def fork(
    s: wp.ref[Scene], w: wp.ref[World], kind: int, start: int, end: int, size: int, arguments: wp.vec2i
) -> wp.vec3i:
    """The first chunk of a range, which has `size` pairs or blocks. It is empty if the workers were quicker."""
    if on_cuda() or size < WORTH_SHARING or end - start < 2 or job_of(s)[0].workers == 0:
        return wp.vec3i(start, end, 0)
    job = job_of(s)
    job[0].kind = kind
    job[0].start = start
    job[0].count = end - start
    job[0].arguments = arguments
    post(job, s, w, wp.min(end - start, CHUNKS))
    return take_or_join(job)


@stage
def take_or_join(job: wp.array[Job]) -> wp.vec3i:
    chunk = take_chunk(job)
    if chunk[2] == 0:
        join(job)
    return chunk


@stage
def next_chunk(s: wp.ref[Scene], done: wp.vec3i) -> wp.vec3i:
    """Once there is none, the whole range is done."""
    if on_cuda() or done[2] == 0:
        return wp.vec3i()
    finish_chunk(job_of(s))
    return take_or_join(job_of(s))
