"""`steel check`."""

import argparse
import contextlib
import io
import json
import sys
import traceback
from fractions import Fraction
from pathlib import Path
from typing import Any

from steel.files import messages_apart_from

SOUND, UNSOUND, UNCHECKED = 0, 1, 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if the robot is sound, 1 if it is not, 2 if the file or an option cannot be read."
    add = parser.add_argument
    add("robot", type=Path, help="a URDF or MJCF file")
    add("--dt", type=_seconds, help="the step in seconds, from 0.0001 to 1/30 (default: the file's, or 1/240)")
    add(
        "--floating",
        action=argparse.BooleanOptionalAction,
        help="free the base, or fix it (default: as the file has it, which for URDF is fixed)",
    )
    per_joint: dict[str, Any] = {"type": _per_joint, "action": "append", "metavar": "[JOINT=]VALUE"}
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
        "--damping-mode", choices=modes, help="how joint damping is integrated (default: MJCF's own; explicit for URDF)"
    )
    add("--spring-mode", choices=modes, default="explicit", help="how joint springs are integrated (default: explicit)")
    add("--integrator", choices=("euler", "stable"), default="euler", help="the solver's integrator (default: euler)")
    add("--package-dir", type=Path, action="append", default=[], metavar="DIR", help="where package:// meshes are")
    add("--strict", action="store_true", help="exit with 1 on a warning too")
    add("--json", action="store_true", help="print the report as JSON")
    add("--html", type=Path, metavar="FILE", help="also write a page with the findings and an explorer of the robot")


def _seconds(text: str) -> float:
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, such as 0.002 or 1/500") from None


def _per_joint(text: str) -> tuple[str, float]:
    joint, _, value = text.rpartition("=")
    try:
        return joint or "*", float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor JOINT=NUMBER") from None


def main(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a log in a legacy code page has no ω
    report = None
    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever Warp prints is no part of the report
            report = _check(args)
        with messages_apart_from(args.html):
            print(json.dumps(report.to_dict(), indent=2) if args.json else report, flush=True)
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
    warned = any(finding.severity == "warning" for finding in report.findings)
    return SOUND if report.sound and not (args.strict and warned) else UNSOUND


def _check(args: argparse.Namespace) -> Any:
    import warp as wp

    from steel.check.pipeline import check_robot

    wp.config.log_level = wp.LOG_WARNING
    if args.html:
        from steel.publish.single import check_page_path

        check_page_path(args.html)
    per_joint = {name: dict(getattr(args, name) or []) for name in ("ke", "kd", "armature")}
    return check_robot(
        args.robot,
        dt=args.dt,
        floating=args.floating,
        damping_mode=args.damping_mode,
        spring_mode=args.spring_mode,
        integrator=args.integrator,
        package_dirs=args.package_dir,
        progress=_say,
        **per_joint,
    )


def _say(stage: str) -> None:
    print(f"{stage}…", file=sys.stderr, flush=True)
