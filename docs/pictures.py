"""Take the front page's picture of each chapter from a built book: python docs/pictures.py [CHAPTER ...]"""

import argparse
import io
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from steel.bench.browser import PATIENCE, launch_chromium

FOLDER = Path(__file__).parents[1] / "book/pictures"
SIZE = (360, 240)
# Which of a chapter's explorers, which of its variants, and at what time [s].
SHOTS = {
    "joints/armature": (1, 0, 2.1),
    "joints/springs": (0, 1, 0.0),
    "joints/pd_gains": (0, 2, 0.1),
    "joints/drives": (0, 1, 0.15),
    "joints/friction": (0, 2, 0.15),
    "joints/limits": (0, 3, 0.4),
    "joints/gearbox": (0, 2, 0.5),
    "joints/cable": (0, 1, 0.2),
    "joints/tumbling": (0, 1, 0.2),
    "contact/slope": (0, 1, 0.3),
    "contact/materials": (1, 2, 0.1),
    "contact/torsion": (0, 2, 0.02),
    "contact/rolling": (1, 2, 0.7),
    "contact/bouncing": (1, 0, 0.012),
    "contact/stacks": (0, 0, 0.8),
    "contact/bin": (0, 0, 0.15),
    "contact/compliance": (1, 1, 0.4),
    "contact/conveyor": (0, 2, 0.55),
    "robots/gripper": (0, 1, 0.0),
    "robots/loops": (1, 0, 0.9),
    "robots/legged": (0, 0, 2.0),
    "robots/force_sensors": (1, 1, 0.5),
    "robots/cloth": (0, 0, 0.6),
    "robots/your_robot": (0, 0, 0.0),
    "control/rate_and_delay": (0, 2, 0.0),
    "control/motors": (0, 1, 0.35),
    "control/balancing": (0, 2, 1.5),
    "control/fit": (0, 0, 1.0),
    "training/throughput": (0, 0, 0.45),
    "training/actuator_randomisation": (1, 0, 0.2),
    "training/payload": (1, 0, 0.3),
    "training/determinism": (0, 0, 0.3),
}

# Only the canvas shows, with no ground behind it, so that one picture serves the light theme and the dark.
BARE = """
* { visibility: hidden !important; background: none !important; }
.steel-screen canvas { visibility: visible !important; }
.steel-stage { position: fixed !important; inset: 0; border-radius: 0 !important; }
.steel-screen { width: 960px; height: 640px !important; }
"""
SHOW_ONE = """(root, [variant, time]) => {
  const { stage, clock } = root.parts;
  for (const panel of stage.panels) if (!panel.members.includes(variant)) panel.element.remove();
  stage.panels = stage.panels.filter((panel) => panel.members.includes(variant));
  clock.seek(time);
}"""


def picture(page: Page, address: str, explorer: int, variant: int, time: float) -> Image.Image:
    page.goto(address)
    root = page.locator(".steel-explorer").nth(explorer)
    root.scroll_into_view_if_needed()
    page.wait_for_function("root => root.parts?.stage.shot", arg=root.element_handle())
    root.evaluate(SHOW_ONE, [variant, time])
    page.add_style_tag(content=BARE.replace(".steel-s", f"[data-name={root.get_attribute('data-name')}] .steel-s"))
    page.wait_for_timeout(2000)  # the camera eases into its new frame
    shot = page.screenshot(clip={"x": 0, "y": 0, "width": 960, "height": 640}, omit_background=True)
    return Image.open(io.BytesIO(shot)).resize(SIZE, Image.Resampling.LANCZOS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", default=list(SHOTS), help="such as joints/springs (default: all)")
    parser.add_argument("--book", type=Path, default=Path("_build/html"), help="the built book")
    args = parser.parse_args()
    FOLDER.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE)
        for chapter in args.chapters:
            address = (args.book.resolve() / f"book/{chapter}.html").as_uri()
            picture(page, address, *SHOTS[chapter]).save(FOLDER / f"{Path(chapter).name}.webp", alpha_quality=60)


if __name__ == "__main__":
    main()
