"""A process that holds one engine's cases, so that engines compile side by side and a crash takes no other with it.

Requests and answers are lines of JSON. Whatever else is printed goes to the standard error.
"""

import _thread
import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from typing import Any

from .cases import Case

_GRACE = 20.0  # seconds past its limit before a worker that cannot be interrupted is ended


class Worker:
    """The caller's end."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  closed in close()
        command = [sys.executable, "-c", "from steel.bench.worker import serve; serve()"]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log, text=True)

    def ask(self, action: str, case: Case, device: str, limit: float) -> dict[str, Any]:
        """The answer, which has the key "error" if the case failed, overran `limit` seconds or ended the process."""
        assert self._process.stdin and self._process.stdout
        if limit <= 0:
            return {"error": "no time was left for it"}
        request = {"action": action, "case": dataclasses.asdict(case), "device": device, "limit": limit}
        timer = threading.Timer(limit + _GRACE, self._process.kill)
        timer.start()
        try:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return dict(json.loads(self._process.stdout.readline()))
        except (OSError, ValueError):
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
            last_words = self._log.read().decode(errors="replace")
            return {"error": f"its process ended with status {self._process.wait()}", "traceback": last_words}
        finally:
            timer.cancel()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(OSError), self._process, self._log:
            pass


def serve() -> None:
    """The worker's end."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")

    import warp as wp

    from steel.publish.compiling import share_compiles

    from .engines import Timed, prepare

    share_compiles()
    wp.config.log_level = wp.LOG_WARNING
    ready: dict[tuple[Case, str], Timed] = {}

    def act(action: str, case: Case, device: str) -> dict[str, Any]:
        wp.set_device(device)
        if action == "prepare":
            start = time.perf_counter()
            timed = ready[case, device] = prepare(case, wp.get_device(device))
            return {"warm_ups": timed.warm_ups, "steps": timed.steps, "setup_s": round(time.perf_counter() - start, 2)}
        return {"ms": ready[case, device].round()} if action == "round" else ready.pop((case, device)).verdict()

    for line in sys.stdin:
        request = json.loads(line)
        timer = threading.Timer(request["limit"], _thread.interrupt_main)
        try:
            timer.start()
            answer = act(request["action"], Case(**request["case"]), request["device"])
            if timer.finished.is_set():  # Python drops an interrupt that arrives in a finalizer
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            answer = {"error": f"no {request['action']} within {request['limit']:.0f} s"}
        except Exception as error:
            summary = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            answer = {"error": summary, "traceback": traceback.format_exc(limit=-6)}
        timer.cancel()
        print(json.dumps(answer), file=answers, flush=True)
