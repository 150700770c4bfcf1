"""Working an explorer in a browser, as a reader does."""

import csv
import io
import json
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

PATIENCE = 120_000  # ms, on a busy machine that draws in software

PARTS = "const { session, clock, stage, live, grab } = root.parts;"

FAST_MOVES = """async (root, count) => {
  const tracks = [...root.querySelectorAll(".steel-slider .noUi-base")];
  for (let i = 0; i < count; i++) {
    const track = tracks[i % tracks.length];
    const { left, top, width } = track.getBoundingClientRect();
    const share = [0, 1, ((i * 379) % 1000) / 1000][Math.floor(i / tracks.length) % 3];
    const at = { bubbles: true, clientX: left + share * width, clientY: top };
    for (const type of ["mousedown", "mouseup"]) track.dispatchEvent(new MouseEvent(type, at));
    await new Promise((resolve) => setTimeout(resolve));
  }
}"""


def drag(slider, share):
    """Drag an ipywidgets slider's handle with the mouse, to a share of its track."""
    slider.scroll_into_view_if_needed()
    track, handle = (slider.locator(part).bounding_box() for part in (".noUi-base", ".noUi-handle"))
    mouse, y = slider.page.mouse, handle["y"] + handle["height"] / 2
    mouse.move(handle["x"] + handle["width"] / 2, y)
    mouse.down()
    mouse.move(track["x"] + share * track["width"], y, steps=4)
    mouse.up()


def swipe(element, right, down):
    """Move a finger from the middle of an element."""
    element.scroll_into_view_if_needed()
    box, inspector = element.bounding_box(), element.page.context.new_cdp_session(element.page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, share in [("touchStart", 0), *(("touchMove", share) for share in (0.05, 0.3, 0.7, 1, 1))]:
        point = {"x": x + share * right, "y": y + share * down}
        inspector.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    element.page.wait_for_timeout(150)  # a finger that rests before it lifts does not fling the page
    inspector.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def touch(page, kind, *points):
    """One touch event, with the places of the fingers that are down."""
    page.fingers = getattr(page, "fingers", None) or page.context.new_cdp_session(page)
    page.fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]})


class Reader:
    def __init__(self, root):
        self.root, self.page = root, root.page
        root.evaluate("root => root.scrollIntoView()")
        self.until("stage.shot")

    def ask(self, expression):
        """The value of a JavaScript expression of the explorer's parts."""
        return self.root.evaluate(f"root => {{ {PARTS} return {expression} }}")

    def until(self, expression):
        test = f"root => {{ {PARTS} return Boolean({expression}) }}"
        self.page.wait_for_function(test, arg=self.root.element_handle(), polling=25)

    def settle(self):
        """Wait for the newest run, and for a picture of it."""
        expect(self.root).to_have_attribute("data-state", "ready", timeout=PATIENCE)
        self.ask("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")

    def control(self, name):
        return self.root.locator(f'.steel-control[data-name="{name}"]')

    def slider(self, name):
        return self.control(name).get_by_role("slider")

    def type(self, name, text):
        field = self.control(name).locator("input[type=text]")
        field.fill(str(text))
        field.press("Enter")
        self.settle()

    def drag(self, name, share):
        drag(self.control(name), share)
        self.settle()

    def pause_at(self, seconds):
        self.root.get_by_label("Time", exact=True).fill(str(round(seconds * self.ask("session.spec.fps"))))
        self.settle()

    def pixel(self, body, point=(0, 0, 0), variant=0):
        """Where on the screen a point of a body is drawn."""
        drawn = (
            f"stage.variantViews[{variant}].body({body}).localToWorld(new stage.solids.Vector(...{json.dumps(point)}))"
        )
        # By three.js's own camera, which stands as it did for the last panel.
        x, y, _ = self.ask(f"{drawn}.project(stage.view.camera).toArray()")
        left, top, width, height = self.ask(f"stage.panels[{variant}].place")
        screen = self.root.locator(".steel-screen").bounding_box()
        return np.array([screen["x"] + left + (1 + x) * width / 2, screen["y"] + top + (1 - y) * height / 2])

    def wait(self, seconds):
        """Let this much time pass in the live scene."""
        self.until(f"clock.time >= {self.ask('clock.time') + seconds}")

    def forces(self):
        """The newtons that are written on the springs."""
        return [
            float(text[:-1].replace(",", "")) for text in self.root.locator(".steel-spring text").all_text_contents()
        ]

    @property
    def values(self):
        return self.ask("session.result.values")

    @property
    def message(self):
        return self.root.get_by_role("status").text_content()

    def picture(self):
        return self.root.locator("canvas").evaluate("canvas => canvas.toDataURL()")

    def paths(self, kind="steel-curve"):
        return self.root.locator(f"path.{kind}").evaluate_all("paths => paths.map((path) => path.getAttribute('d'))")

    def curves(self):
        """Each plot's curves, in the order of `Experiment.plots`."""
        plots = self.ask("JSON.stringify(session.result.plots.map((plot) => plot.curves.map((c) => Array.from(c))))")
        return [[np.array(curve, float) for curve in plot] for plot in json.loads(plots)]

    def runs(self):
        """Each variant's outputs, bit for bit."""
        encoded = "[name, [shape, Array.from(new Uint32Array(data.slice().buffer))]]"
        each = f"Object.fromEntries(Object.entries(run).map(([name, {{ shape, data }}]) => {encoded}))"
        runs = json.loads(self.ask(f"JSON.stringify(session.result.runs.map((run) => {each}))"))
        return [{k: np.array(bits, "u4").view("f4").reshape(shape) for k, (shape, bits) in run.items()} for run in runs]

    def download(self):
        """The CSV file's headings, and its columns."""
        with self.page.expect_download() as started:
            self.root.get_by_label("Download the curves as CSV").click()
        head, *rows = csv.reader(io.StringIO(Path(started.value.path()).read_text("utf-8-sig")))
        return head, np.array([[cell or "nan" for cell in row] for row in rows], float).T


def readers(page, count):
    """A page's explorers, each scrolled to when its turn comes."""
    expect(page.locator(".steel-explorer")).to_have_count(count, timeout=PATIENCE)
    return map(Reader, page.locator(".steel-explorer").all())
