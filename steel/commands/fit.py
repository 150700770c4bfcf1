"""`steel fit`."""

import argparse
import contextlib
import io
import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from steel.files import is_stdout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A log has the columns time and, for each joint, JOINT.position, perhaps JOINT.velocity, and JOINT.effort or "
        "JOINT.target, in SI units and radians."
    )
    add = parser.add_argument
    add("robot", type=Path, help="a URDF, xacro or MJCF file")
    add("logs", type=Path, nargs="+", metavar="log", help="a CSV file, a ROS bag or an MCAP file, of at most 16 GB")
    add(
        "--fit",
        action="append",
        metavar="NAMES",
        help="any of armature, damping, friction, stiffness, bias, delay, gain, kp, kd, mass and com, between commas, "
        "each for all joints or as in elbow.damping (default: armature, damping, friction, a servo's delay, and a "
        "lone link's mass)",
    )
    pairs: dict[str, Any] = {"type": _pair, "action": "append", "default": []}
    add("--set", metavar="NAME=VALUE", help="a value in place of the file's, such as kp=100", **pairs)
    add("--test", type=Path, action="append", default=[], metavar="LOG", help="a log that only measures the error")
    add("--column", metavar="NAME=HEADING", help="the log's name for a column, such as elbow.position=q1", **pairs)
    add("--unit", metavar="NAME=UNIT", help="such as time=ms or position=deg; a number is a factor", **pairs)
    add("--topic", help="a bag's topic of JointState (default: its only one, or /joint_states)")
    add("--target-topic", metavar="TOPIC", help="a second one, whose positions are the targets")
    add("--input", choices=("target", "effort"), help="what drives a joint that has both (default: a servo's target)")
    add("--window", type=float, metavar="SECONDS", help="how long to simulate from each measured state (default: 0.5)")
    add("--no-floating", action="store_true", help="fix the base, for a robot that was logged on a stand")
    add("--no-contacts", action="store_true", help="the robot touched nothing, even where the file's shapes overlap")
    add("--package-dir", type=Path, action="append", default=[], metavar="DIR", help="where package:// meshes are")
    add("--xacro-arg", action="append", default=[], metavar="NAME:=VALUE", help="an argument for xacro")
    add("--json", action="store_true", help="print the result as JSON")
    add("--out", type=Path, metavar="FILE", help="write the robot with the fitted values")
    add("--html", type=Path, metavar="FILE", help="write a page with the log against the simulation, and an explorer")


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} must be a name, an equals sign and a value")
    return name.strip(), value.strip()


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"--set {name} needs a number, not {text!r}") from None


def main(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a legacy code page may have no ²
    _check_outputs(args)
    report = sys.stderr if is_stdout(args.out) or is_stdout(args.html) else sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # whatever Warp prints is no part of the result
        with _progress() as say:
            result = _fit(args, say)
        print(json.dumps(result.to_dict(), indent=2) if args.json else result, file=report, flush=True)
        if args.out:
            print(f"\n{result.write(args.out)}\nWrote {args.out}.", file=sys.stderr if args.json else report)
        if args.html:
            print(f"writing {args.html}…", flush=True)
            result.save_html(args.html)
    return 0


def _check_outputs(args: argparse.Namespace) -> None:
    if args.out and args.html and args.out.resolve() == args.html.resolve():
        raise ValueError(f"--out and --html both name {args.out}")
    if args.out:
        from steel.robot.write import check_output

        check_output(args.robot, args.out)
    if args.html:
        from steel.publish.single import check_page_path

        check_page_path(args.html)


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """One line that changes on a terminal. Elsewhere a line for each stage, and for a round every few seconds."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(bar_format="{desc}… {elapsed}", leave=False) as line:
            yield line.set_description_str
        return
    last, when = "", 0.0

    def say(stage: str) -> None:
        nonlocal last, when
        if (name := stage.partition(", round")[0]) != last or time.monotonic() > when + 3:
            print(f"{stage}…", file=sys.stderr, flush=True)
            last, when = name, time.monotonic()

    yield say


def _fit(args: argparse.Namespace, say: Callable[[str], None]) -> Any:
    import warp as wp

    from steel.fit.pipeline import fit
    from steel.robot.load import read_robot
    from steel.solver.validate import SteelWarning

    wp.config.log_level = wp.LOG_WARNING
    values = {name: _number(name, text) for name, text in args.set}
    say(f"reading {args.robot.name}")
    loading: dict[str, Any] = {"package_dirs": args.package_dir, "xacro_args": args.xacro_arg, "drawn": bool(args.html)}
    robot = read_robot(args.robot, floating=False if args.no_floating else None, **loading)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SteelWarning)  # the result has them
        return fit(
            robot,
            args.logs,
            args.fit,
            test=args.test,
            values=values,
            input=args.input,
            window=args.window,
            contacts=not args.no_contacts,
            progress=say,
            columns=dict(args.column),
            units=dict(args.unit),
            topic=args.topic,
            target_topic=args.target_topic,
        )
