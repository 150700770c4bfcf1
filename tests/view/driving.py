"""Working an explorer in a browser, as a reader does."""

import csv
import io
import json
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

PATIENCE = 120_000  # ms, on a busy machine that draws in software

FAST_MOVES = """async (root, count) => {
  const sliders = [...root.querySelectorAll(".steel-slider input[type=range]")];
  for (let i = 0; i < count; i++) {
    const slider = sliders[i % sliders.length];
    slider.value = [0, 1000, (i * 379) % 1000][Math.floor(i / sliders.length) % 3];
    slider.dispatchEvent(new Event("input"));
    if (i % 50 === 49) slider.dispatchEvent(new Event("change"));
    await new Promise((resolve) => setTimeout(resolve));
  }
}"""


class Reader:
    def __init__(self, root):
        self.root, self.page = root, root.page
        root.evaluate("root => root.scrollIntoView()")
        self.until("stage.shot")

    def ask(self, expression):
        """The value of a JavaScript expression of the explorer's session, clock and stage."""
        return self.root.evaluate(f"root => {{ const {{ session, clock, stage }} = root.parts; return {expression} }}")

    def until(self, expression):
        test = f"root => {{ const {{ session, clock, stage }} = root.parts; return Boolean({expression}) }}"
        self.page.wait_for_function(test, arg=self.root.element_handle(), polling=25)

    def settle(self):
        """Wait for the newest run, and for a picture of it."""
        expect(self.root).to_have_attribute("data-state", "ready", timeout=PATIENCE)
        self.ask("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")

    def control(self, name):
        return self.root.locator(f'.steel-control[data-name="{name}"]')

    def type(self, name, text):
        field = self.control(name).locator("input[type=text]")
        field.fill(str(text))
        field.press("Enter")
        self.settle()

    def drag(self, name, share):
        """Drag a slider with the mouse to a share of its track."""
        track = self.control(name).locator("input[type=range]")
        track.scroll_into_view_if_needed()
        box, now = track.bounding_box(), float(track.input_value()) / 1000
        x, y = (lambda at: box["x"] + 7 + at * (box["width"] - 14)), box["y"] + box["height"] / 2
        self.page.mouse.move(x(now), y)
        self.page.mouse.down()
        self.page.mouse.move(x(share), y, steps=4)
        self.page.mouse.up()
        self.settle()

    def pause_at(self, seconds):
        self.root.get_by_label("Time", exact=True).fill(str(round(seconds * self.ask("session.spec.fps"))))
        self.settle()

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
