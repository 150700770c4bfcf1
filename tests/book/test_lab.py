"""A chapter in a real JupyterLab, with a real kernel."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.book.chapter import BOOK, read
from tests.view.driving import PATIENCE
from tests.view.lab import explorers, open_in_lab

pytestmark = pytest.mark.own_tab


@pytest.fixture
def reader(page, tmp_path):
    page.emulate_media(reduced_motion="reduce")
    page.set_viewport_size({"width": 1280, "height": 1100})
    with open_in_lab(page, BOOK / "joints/springs.ipynb", tmp_path):
        yield next(explorers(page, BOOK / "joints/springs.ipynb"))


def assert_a_body_follows_the_mouse_and_a_slider_acts_on_it(reader, page):
    reader.pause_at(0)
    point = reader.ask("stage.variantViews[0].body(0).box.reduce((a, b) => a.map((x, k) => 0.3 * x + 0.7 * b[k]))")
    hinge = reader.pixel(0, (reader.ask("stage.variantViews[0].body(0).box[0][0]"), 0, 0))
    start = reader.pixel(0, point)
    goal = hinge + (np.linalg.norm(start - hinge), 0)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*goal, steps=3)
    reader.wait(2)
    assert np.linalg.norm(reader.pixel(0, point) - goal) < 0.25 * np.linalg.norm(start - goal)
    assert len(reader.forces()) == 4
    page.mouse.up()

    reader.type("stiffness", 50_000)
    reader.until("live.explodedAt > 2")
    reader.root.get_by_role("button", name="before it diverged").click()
    reader.root.get_by_label("Reset", exact=True).click()
    reader.root.get_by_label("Play").click()
    reader.wait(2)
    assert reader.message == ""
    reader.root.locator(".steel-screen").press("Enter")
    reader.until("grab.pull")
    for _ in range(2):
        page.keyboard.press("Escape")
    reader.until("!session.live")


def test_grabbing_a_body_and_dragging_a_slider_change_the_pose_and_the_plot(reader, page):
    expect(reader.root).to_have_attribute("data-solver", "kernel")
    assert_a_body_follows_the_mouse_and_a_slider_acts_on_it(reader, page)
    reader.pause_at(1)
    picture, curves = reader.picture(), reader.paths()

    reader.drag("stiffness", 0.5)
    assert reader.values["stiffness"] > 100 and reader.values == reader.ask("session.values")
    assert reader.picture() != picture and reader.paths()[1] != curves[1]
    expected = read("joints/springs").springs.run(reader.values).curve("Angle", "spring")
    np.testing.assert_array_equal(reader.curves()[0][1], expected)

    reader.root.get_by_role("button", name="Stiffness 24,000").click()
    reader.settle()
    assert reader.message.startswith("Diverged at")
    area = reader.root.locator(".steel-map-area")
    outer, cells = area.bounding_box(), area.locator(".steel-hatch").bounding_box()
    area.click(position={"x": cells["x"] - outer["x"] + cells["width"] / 2, "y": cells["height"] / 2})
    reader.settle()
    columns = read("joints/springs").springs.stability_map().axes["stiffness"]
    assert columns[len(columns) // 2 - 2] < reader.values["stiffness"] < columns[len(columns) // 2 + 1]

    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    page.evaluate(f"{kernel}.requestExecute({{code: \"_.values = {{'stiffness': 42}}\"}}).done.then(() => null)")
    expect(reader.control("stiffness").locator("input[type=text]")).to_have_value("42", timeout=PATIENCE)
    assert page.problems == []

    page.evaluate(f"{kernel}.restart()")
    expect(reader.slider("stiffness")).to_be_disabled(timeout=PATIENCE)
    expect(reader.root.locator(".steel-reason")).to_contain_text("run this cell again")
