"""The protocol: prepare many cases side by side, then time them one at a time, in turns."""

import contextlib
import dataclasses
import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from .cases import Case
from .worker import Worker

ROUNDS = 7
_MOST_ROUNDS = {"map": 3, "cold": 1}
_ROUND_LIMIT = 300.0

Record = dict[str, Any]


class Job(NamedTuple):
    suite: str
    device: str
    case: Case

    @property
    def host(self) -> tuple[str, ...]:
        """Jobs that share a process. Each of a peer's variants has kernels of its own to compile."""
        case = self.case
        return self.suite, case.scene, case.engine, case.mode if case.engine == "steel" else case.variant


def say(text: str) -> None:
    print(f"steel bench: {text}", file=sys.stderr, flush=True)


def default_processes() -> int:
    from steel.simulation.launch import cores

    return cores() * 3 // 2


def _batches(jobs: Sequence[Job], processes: int) -> Iterator[list[Job]]:
    """As many scenes at a time as need no more than `processes` processes, and never part of one."""
    scenes: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        scenes.setdefault((job.suite, job.case.scene), []).append(job)
    batch: list[Job] = []
    for more in scenes.values():
        if batch and len({job.host for job in batch + more}) > processes:
            yield batch
            batch = []
        batch = batch + sorted(more, key=lambda job: job.case.comparison)
    if batch:
        yield batch


def _prepare(
    batch: list[Job], workers: dict[tuple[str, ...], Worker], limit: float, say: Callable[[str], None]
) -> dict[Job, Record]:
    records: dict[Job, Record] = {}
    start = time.monotonic()

    def work(host: tuple[str, ...]) -> None:
        for job in (job for job in batch if job.host == host):
            records[job] = workers[host].ask("prepare", job.case, job.device, start + limit - time.monotonic())

    say(f"compiling and setting up {len(batch)} cases in {len(workers)} processes")
    with ThreadPoolExecutor(len(workers)) as pool:
        running = [pool.submit(work, host) for host in workers]
        try:
            while wait(running, timeout=20.0).not_done:
                late = {job.host: str(job.case) for job in reversed(batch) if job not in records}
                waiting = "; ".join(list(late.values())[:3]) + "; ..." * (len(late) > 3)
                say(f"{time.monotonic() - start:.0f} s: {len(records)} of {len(batch)} ready; waiting for {waiting}")
        except BaseException:
            for worker in workers.values():
                worker.kill()
            raise
    return records


def _time(jobs: list[Job], records: dict[Job, Record], workers: dict[tuple[str, ...], Worker], rounds: int) -> None:
    def ask(action: str, job: Job) -> Record:
        return workers[job.host].ask(action, job.case, job.device, _ROUND_LIMIT)

    def sound() -> Iterator[Job]:
        return (job for job in jobs if "error" not in records[job])

    rounds = min(rounds, _MOST_ROUNDS.get(jobs[0].case.mode, rounds))
    for turn in range(-max((records[job]["warm_ups"] for job in sound()), default=0), rounds):
        for job in sound():
            if turn >= -records[job]["warm_ups"]:
                answer = ask("round", job)
                if "error" in answer:
                    records[job] |= answer
                elif turn >= 0:
                    records[job].setdefault("samples", []).append(float(f"{answer['ms']:.5g}"))
    for job in sound():
        records[job] |= {"ms_per_step": statistics.median(records[job]["samples"])} | ask("verdict", job)


def measure(
    jobs: Sequence[Job], *, processes: int, setup_limit: float, rounds: int = ROUNDS, say: Callable[[str], None]
) -> Iterator[tuple[Job, Record]]:
    """Each job with its record, as it finishes. A failure is a record with an "error". No `rounds` only compiles."""
    for batch in _batches(jobs, processes):
        with contextlib.ExitStack() as stack:
            hosts = dict.fromkeys(job.host for job in batch)
            workers = {host: stack.enter_context(contextlib.closing(Worker())) for host in hosts}
            records = _prepare(batch, workers, setup_limit, say)
            for _, grouped in itertools.groupby(batch, lambda job: (job.suite, job.case.comparison)):
                rivals = list(grouped)
                if rounds:
                    _time(rivals, records, workers, rounds)
                for job in rivals:
                    yield job, dataclasses.asdict(job.case) | records[job]
