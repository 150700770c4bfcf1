"""`steel check`."""

import argparse
import contextlib
import io
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from steel.check import parsing
from steel.files import messages_apart_from

SOUND, UNSOUND, UNCHECKED, NOT_CHECKED = 0, 1, 2, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 if the robot is sound, 1 if it is not, 2 if the file or an option cannot be read, and 3 if "
        "something that bears on the verdict was left out."
    )
    add = parser.add_argument
    add("robot", type=Path, help="a URDF, xacro or MJCF file")
    add("xacro_args", nargs="*", metavar="NAME:=VALUE", help="arguments of a xacro file, straight after its name")
    add(
        "--for",
        dest="simulator",
        type=str.lower,
        choices=("mujoco", "steel"),
        help="the simulator to answer for (default: mujoco for MJCF, and steel for URDF)",
    )
    add(
        "--dt",
        type=_typed(parsing.number),
        help="the step in seconds, from 0.0001 to 1/30 (default: the file's, or 1/240 for Steel and 0.002 for MuJoCo)",
    )
    add(
        "--floating",
        action=argparse.BooleanOptionalAction,
        help="free the base, or fix it (default: as the file has it, which for URDF is fixed)",
    )
    add(
        "--self-collision",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="whether the links of a URDF robot collide with each other (default: they do, but for neighbours)",
    )
    per_joint: dict[str, Any] = {"type": _typed(parsing.per_joint), "action": "append", "metavar": "[JOINT=]VALUE"}
    add(
        "--ke",
        "--kp",
        help="drive stiffness, for all joints or for those that match a name with * in it; may be repeated "
        "(default: the file's, or that of a 5 Hz drive)",
        **per_joint,
    )
    add("--kd", help="drive damping, likewise (default: the file's, or critical)", **per_joint)
    add("--armature", help="armature, likewise, in place of the file's", **per_joint)
    modes = ("explicit", "implicit")
    add(
        "--drives",
        choices=modes,
        help="explicit: your code computes the PD torque, as in reinforcement learning; implicit: the simulator's own "
        "drives or actuators do (default)",
    )
    add("--control-rate", type=float, metavar="HZ", help="how often that PD torque is computed (default: every step)")
    add("--damping-mode", choices=modes, help="how joint damping is integrated (default: the file's, or implicit)")
    add("--spring-mode", choices=modes, help="how joint springs are integrated (default: the file's, or explicit)")
    add(
        "--integrator",
        type=str.lower,
        choices=("euler", "stable", "rk4", "implicit", "implicitfast", "discrete"),
        help="Steel's euler or stable, or one of MuJoCo's (default: the file's, or euler)",
    )
    add("--package-dir", type=Path, action="append", default=[], metavar="DIR", help="where package:// meshes are")
    add("--strict", action="store_true", help="exit with 1 on a warning too")
    add("--json", action="store_true", help="print the report as JSON")
    add("--fix", type=Path, metavar="OUT", help="also write the robot with the verified cures, and print the diff")
    add("--html", type=Path, metavar="FILE", help="also write a page with the findings and an explorer of the robot")


def _typed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse shows the message only of its own kind of error."""

    def typed(text: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(error) from None

    return typed


def main(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a log in a legacy code page has no ω
    # A program may build the arguments itself, and know nothing of some.
    add_arguments(parser := argparse.ArgumentParser())
    args, report = argparse.Namespace(**vars(parser.parse_args(["robot"])) | vars(args)), None
    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever Warp prints is no part of the report
            report = _check(args)
        _print(report, args)
        if args.html:
            _say(f"writing {args.html}")
            with contextlib.redirect_stdout(sys.stderr):
                report.save_html(args.html)
    except Exception as error:  # Python's own status for a crash is 1, which would read as a verdict
        if not isinstance(error, ValueError | OSError | ImportError):
            traceback.print_exc()
        print(f"steel check: {error}", file=sys.stderr)
        if args.json and report is None:
            print(json.dumps({"verdict": "unchecked", "error": str(error)}, indent=2))
        return UNCHECKED
    if report.verdict == "not checked":
        return NOT_CHECKED
    warned = any(finding.severity == "warning" for finding in report.findings)
    return SOUND if report.sound and not (args.strict and warned) else UNSOUND


def _print(report: Any, args: argparse.Namespace) -> None:
    """The report is printed even if the mended file cannot be written."""

    def show(text: object) -> None:
        with messages_apart_from(args.html), messages_apart_from(args.fix):
            print(text, flush=True)

    data = report.to_dict()
    try:
        if not args.json:
            show(report)
        if args.fix:
            _say(f"writing {args.fix}")
            with contextlib.redirect_stdout(sys.stderr):
                mended = report.fix(args.fix)
            data["fix"] = mended.to_dict()
            if not args.json:
                show(f"\n{mended}")
    finally:
        if args.json:
            show(json.dumps(data, indent=2))


def _check(args: argparse.Namespace) -> Any:
    import warp as wp

    from steel.check.pipeline import check_robot

    wp.config.log_level = wp.LOG_WARNING
    if args.html:
        from steel.publish.single import check_page_path

        check_page_path(args.html)
    if args.fix:
        from steel.robot.write import check_output

        check_output(args.robot, args.fix)
        if args.html and args.html.resolve() == args.fix.resolve():
            raise ValueError("--fix and --html need a file each")
    per_joint = {name: dict(getattr(args, name) or []) for name in ("ke", "kd", "armature")}
    return check_robot(
        args.robot,
        simulator=args.simulator,
        dt=args.dt,
        drives=args.drives,
        control_rate=args.control_rate,
        xacro_args=args.xacro_args,
        floating=args.floating,
        self_collision=args.self_collision,
        damping_mode=args.damping_mode,
        spring_mode=args.spring_mode,
        integrator=args.integrator,
        package_dirs=args.package_dir,
        progress=_say,
        **per_joint,
    )


def _say(stage: str) -> None:
    print(f"{stage}…", file=sys.stderr, flush=True)
