"""`steel bench`."""

import argparse
import importlib.util
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from steel.bench import results
from steel.bench.cases import ENGINES, SCENES, SUITES, VARIANTS, default_suites, select
from steel.bench.large_targets import large_targets
from steel.bench.runner import ROUNDS, Job, default_processes, measure, say
from steel.bench.targets import targets, worlds_text
from steel.files import has_content, is_stream, messages_apart_from

_MODULES = {"mujoco-warp": "mujoco_warp", "mujoco": "mujoco"}


def _count(most: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not 0 < int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {most:,}")
        return int(text)

    return count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0, or 1 if one of Steel's own runs failed or was not sound, or 2 for bad input."

    def choose(name: str, choices: Iterable[str], text: str) -> None:
        names = list(choices)
        parser.add_argument(name, nargs="+", choices=names, default=[], metavar="NAME", help=text % ", ".join(names))

    add = parser.add_argument
    choose("--suites", SUITES, "of %s (default: those named cpu without CUDA, and the others with it)")
    choose("--scenes", SCENES, "only these, of %s")
    choose("--engines", ENGINES, "only these, of %s (default: all that are installed)")
    choose("--variants", VARIANTS, "only these sets of solver options, of %s")
    add(
        "--worlds",
        nargs="+",
        type=_count(2**20),
        default=[],
        metavar="N",
        help="numbers of worlds, in place of the suite's, each at most 1,048,576",
    )
    add("--device", help="cpu, cuda:0, ... (default: the GPU if there is one); suites named cpu always use the CPU")
    add(
        "--rounds",
        type=_count(1000),
        default=ROUNDS,
        help="timed rounds, at most 1,000, whose median counts (default: %(default)s)",
    )
    add(
        "--out",
        type=Path,
        default=Path("steel-bench.json"),
        metavar="FILE",
        help="the results file; suites that it already has are kept unless they run again (default: %(default)s)",
    )
    add("--merge", nargs="+", type=Path, metavar="FILE", help="time nothing, and copy these files' suites into --out")
    add("--compile-only", action="store_true", help="fill the kernel cache and try each set-up, but time nothing")
    add("--processes", type=_count(2**20), metavar="N", help="how many set up side by side (default: 1.5 a core)")
    add(
        "--setup-limit",
        type=_count(2**20),
        default=1800,
        metavar="SECONDS",
        help="cases that are not compiled and set up by then are recorded as failed (default: %(default)s)",
    )


def jobs_for(args: argparse.Namespace) -> list[Job]:
    from steel.solver.compile import find_device, quiet

    with quiet():
        device = find_device(args.device)
    absent = [name for name, module in _MODULES.items() if importlib.util.find_spec(module) is None]
    if asked := [name for name in absent if name in args.engines]:
        raise ValueError(f"{ENGINES[asked[0]]} is not installed; it comes with Steel's `bench` extra")
    jobs = []
    for suite in dict.fromkeys(args.suites or default_suites(device.is_cuda)):
        if suite.startswith("gpu") and not device.is_cuda:
            raise ValueError(f"the suite {suite} needs a CUDA device, and the device is {device}")
        cuda = device.is_cuda and not suite.startswith("cpu")
        cases = select(suite, cuda, args.scenes, args.worlds, args.engines, args.variants)
        jobs += [Job(suite, device.alias if cuda else "cpu", case) for case in cases]
    for name in {job.case.engine for job in jobs}.intersection(absent):
        say(f"leaving out {ENGINES[name]}, which comes with Steel's `bench` extra")
    if not (jobs := [job for job in jobs if job.case.engine not in absent]):
        raise ValueError("no case matches that choice of suites, scenes, engines, variants and worlds")
    return jobs


def line(record: results.Record) -> str:
    """One case, for the terminal."""
    parts = [f"{results.case_of(record)!s:42}"]
    if "ms_per_step" in record:
        spread = (max(record["samples"]) - min(record["samples"])) / record["ms_per_step"]
        parts.append(f"{record['ms_per_step']:9.4f} ms ±{spread / 2:3.0%}")
    elif "setup_s" in record:
        parts.append(f"set up in {record['setup_s']:.0f} s")
    for field, form, scale in (
        ("memory_bytes", "{:.3g} MB", 1e-6),
        ("penetration", "penetration {:.2g} mm", 1e3),
        ("sag", "sag {:.3f} mm", 1e3),
        ("height", "base {:.3f} m", 1),
        ("overhead_ms", "overhead {:.0f} ms a call", 1),
    ):
        if record.get(field):
            parts.append(form.format(record[field] * scale))
    return "  ".join(parts + [f"FAILED: {results.trouble(record)}"] * bool(results.trouble(record)))


def _run(args: argparse.Namespace) -> int:
    kept = results.load(args.out) if has_content(args.out) else {}
    results.RESULTS_FILE.check(args.out)
    fresh: results.Suites = {}
    failed = False
    if args.merge:
        for path in args.merge:
            kept |= results.load(path)
        fresh = kept
    else:
        jobs, rounds = jobs_for(args), 0 if args.compile_only else args.rounds
        processes = args.processes or default_processes()
        for done, (job, record) in enumerate(
            measure(jobs, processes=processes, setup_limit=args.setup_limit, rounds=rounds, say=say), 1
        ):
            print(f"{done:3}/{len(jobs)} {line(record)}", flush=True)
            if details := record.pop("traceback", None):
                print(details, file=sys.stderr, flush=True)
            failed |= job.case.engine == "steel" and bool(results.trouble(record))
            if rounds:
                if job.suite not in fresh:
                    fresh[job.suite] = {"machine": results.machine(job.device), "cases": []}
                fresh[job.suite]["cases"].append(record)
                if not is_stream(args.out):  # an interrupted run keeps what it has measured
                    results.save(args.out, kept | fresh)
    if fresh or args.merge:
        results.save(args.out, kept | fresh)
    for target in targets(fresh) + large_targets(fresh):
        if target.met is not None:
            work = target.work + f", {worlds_text(target.worlds)}" * (target.worlds > 0)
            print(f"{'met   ' if target.met else 'MISSED'} {work}: {target.measured}; target {target.goal}")
    if fresh:
        say(f"wrote {args.out}")
    return int(failed)


def main(args: argparse.Namespace) -> int:
    try:
        with messages_apart_from(args.out):
            return _run(args)
    except (ValueError, OSError) as error:
        say(str(error))
        return 2
