"""Worker threads, which help with the jobs (`solver/jobs.py`) of one large world on a CPU."""

import ctypes
import functools
import itertools
import os
import sys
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


class _Pool:
    """The threads of a process, for all its simulations. They sleep on a pipe between jobs."""

    def __init__(self) -> None:
        self._reading, self.pipe = os.pipe()
        os.set_blocking(self.pipe, False)
        self._clients: weakref.WeakValueDictionary[int, Workers] = weakref.WeakValueDictionary()
        self._tickets, self._size = itertools.count(), 0

    def register(self, client: "Workers", threads: int) -> int:
        """Returns the client's ticket."""
        while self._size < threads:
            self._size += 1
            threading.Thread(target=self._serve, name="steel", daemon=True).start()
        ticket = next(self._tickets)
        self._clients[ticket] = client
        return ticket

    def _serve(self) -> None:
        while True:
            self._help(int.from_bytes(os.read(self._reading, 4), sys.byteorder))

    def _help(self, ticket: int) -> None:
        if client := self._clients.get(ticket):
            client.command.launch()


@functools.cache
def _pool(process: int) -> _Pool:
    """A forked process has none of its parent's threads."""
    return _Pool()


class Workers:
    """While this lives, so many threads help with a workspace's jobs. `command` launches `help_with_jobs` on it."""

    def __init__(self, count: int, workspace: np.ndarray, command: wp.Launch) -> None:
        self.command, self._workspace = command, workspace
        job, library, pool = workspace[-JOB_WORDS:].view(record_type(Job)), ctypes.CDLL(None), _pool(os.getpid())
        job["write"] = ctypes.cast(library.write, ctypes.c_void_p).value
        job["give_way"] = ctypes.cast(library.sched_yield, ctypes.c_void_p).value
        job["pipe"], job["ticket"], job["workers"] = pool.pipe, pool.register(self, count), count
