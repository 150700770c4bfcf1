"""Worker threads, which help with the jobs (`solver/jobs.py`) of one large world on a CPU."""

import ctypes
import os
import threading
import weakref

import numpy as np
import warp as wp

from steel.solver.arrays import record_type
from steel.solver.collision.narrow_phase import collide_range
from steel.solver.constraints.active_set import fill_range
from steel.solver.constraints.pgs import solve_range
from steel.solver.jobs import COLLIDE, FILL, JOB_WORDS, Job, finish_chunk, job_of, take_chunk
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World


@stage
def help_with_jobs(own: wp.ref[Scene]) -> None:
    """Until no chunk is left. A worker's `own` scene has only the workspace."""
    job = job_of(own)
    while True:
        chunk = take_chunk(job)
        if chunk[2] == 0:
            return
        s = wp.array(ptr=job[0].scene, shape=(0,), dtype=Scene)[0]
        w = wp.array(ptr=job[0].world, shape=(0,), dtype=World)[0]
        if job[0].kind == COLLIDE:
            collide_range(s, w, chunk[0], chunk[1])
        elif job[0].kind == FILL:
            fill_range(s, w, chunk[0], chunk[1])
        else:
            solve_range(s, w, chunk[0], chunk[1], True, job[0].arguments[0], job[0].arguments[1])
        finish_chunk(job)


def _serve(pipe: int, command: wp.Launch, job: np.ndarray) -> None:
    """Holding the `job` keeps its memory, for a worker that wakes after the simulation is gone."""
    with open(pipe, "rb", buffering=0) as wake_ups:
        while wake_ups.read(1):
            command.launch()


def _dismiss(job: np.ndarray, pipe: int) -> None:
    job["workers"] = 0
    os.close(pipe)


class Workers:
    """They sleep between jobs, and end when this is collected. `command` launches `help_with_jobs` on the workspace."""

    def __init__(self, count: int, workspace: np.ndarray, command: wp.Launch) -> None:
        job, library = workspace[-JOB_WORDS:].view(record_type(Job)), ctypes.CDLL(None)
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        for _ in range(count):
            threading.Thread(target=_serve, args=(os.dup(reading), command, job), name="steel", daemon=True).start()
        os.close(reading)
        weakref.finalize(self, _dismiss, job, writing)
        job["write"] = ctypes.cast(library.write, ctypes.c_void_p).value
        job["give_way"] = ctypes.cast(library.sched_yield, ctypes.c_void_p).value
        job["pipe"], job["workers"] = writing, count
