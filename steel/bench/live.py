"""Whether each chapter's scene keeps real time while a reader shakes it.

    python -m steel.bench.live [--book _build/html] [--only springs legged] [--lab armature]

In Chromium, the keyboard grabs an explorer's heaviest body and shakes it. The plots scroll and the spring is drawn, but
the 3D view is not, because without a GPU that takes the cores that are being timed. The result is the wall time of a
simulated second. Beside it stands the solver's share: what a second costs when each 60th of it is asked for as soon as
the last has come. A page of 200 boxes comes last. The exit status is 1 if a scene falls behind.
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Locator, Page

import steel
from steel.bench import scenes
from steel.bench.browser import open_in_lab, run_to_explorers
from steel.bench.interaction import chapter_parser, explorers, measure_chapters, report, shown

REAL_TIME = 1.02  # wall seconds for a simulated one
WARM_UP, SECONDS = 1, 3
BOXES = 200

SHAKE = """async (root, [warmUp, seconds]) => {
  const { session, clock, stage, live, grab } = root.parts;
  const press = (key) => stage.screen.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const tick = async () => (await new Promise(requestAnimationFrame)) / 1000;
  const shake = async (duration) => {
    const [began, from] = [await tick(), clock.time];
    let [now, moves] = [began, 0];
    for (; now - began < duration; now = await tick()) {
      if (now - began > moves / 30) press((moves++ + 4) % 16 < 8 ? "ArrowLeft" : "ArrowRight");
    }
    return (now - began) / (clock.time - from);
  };
  press("Enter");
  if (!grab.pull) throw new Error(`${session.spec.name} cannot be grabbed. ${session.solver.reason ?? ""}`);
  stage.draw = () => {};
  while (live.until === live.began && !live.error) await tick();
  await shake(warmUp);
  const wall = await shake(seconds);
  if (live.error) throw new Error(live.error);
  const pulls = live.pulls(session.values);
  live.stop();

  const [run, frames] = [session.solver.live(session.values), Math.ceil(live.fps / 60)];
  await run.advance({ start: 0, frames: 1, fps: live.fps });
  const began = performance.now();
  for (let i = 0; i < 60; i++) await run.advance({ start: (1 + i * frames) / live.fps, frames, fps: live.fps, pulls });
  const solver = (performance.now() - began) / 1000 / ((60 * frames) / live.fps);
  run.close();
  delete stage.draw;
  return [wall, solver];
}"""


def time_shaking(root: Locator, where: str) -> bool:
    wall, solver = root.evaluate(SHAKE, [WARM_UP, SECONDS])
    what = f"{where}: {root.get_attribute('data-name')}, a live second"
    return report(what, wall, REAL_TIME, "s", f"solver {solver:.3f} s")


def published(page: Page, path: Path) -> list[bool]:
    return [time_shaking(root, path.stem) for root in explorers(page, path)]


def in_lab(page: Page, notebook: Path) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder, open_in_lab(page, notebook, Path(folder)):
        return [
            time_shaking(shown(root), f"{notebook.stem} in JupyterLab") for root in run_to_explorers(page, notebook)
        ]


def boxes(page: Page) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        scene = steel.Experiment("boxes", scenes.model("columns", 1, BOXES, False, "cpu"), seconds=0.5)
        page.goto(steel.save_html(scene, Path(folder, "boxes.html")).as_uri())
        return [time_shaking(shown(page.locator(".steel-explorer")), f"{BOXES} in columns")]


if __name__ == "__main__":
    sys.exit(measure_chapters(chapter_parser(__doc__), published, in_lab, [boxes]))
