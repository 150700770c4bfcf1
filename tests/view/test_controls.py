"""An explorer's controls are ipywidgets' own: in Python, in a saved page, and in JupyterLab."""

import ipywidgets
import nbformat
import pytest
from playwright.sync_api import expect

import steel
from tests.view.driving import PATIENCE, Reader, drag, readers
from tests.view.lab import open_in_lab
from tests.view.scenes import arm, sprung


@pytest.fixture
def explorer():
    return steel.explore(sprung(), map=False)


@pytest.fixture
def runs(explorer, monkeypatch):
    """The values of each run that the explorer asks for."""
    asked, run = [], explorer.experiment.simulate
    monkeypatch.setattr(explorer.experiment, "simulate", lambda values: asked.append(dict(values)) or run(values))
    return asked


def test_each_parameter_has_a_control_of_its_kind(explorer):
    kinds = [ipywidgets.FloatLogSlider, ipywidgets.FloatSlider, ipywidgets.Dropdown, ipywidgets.ToggleButtons]
    assert list(explorer.controls) == ["stiffness", "damping", "mode", "gravity"]
    assert all(map(isinstance, explorer.controls.values(), kinds))
    assert explorer.values == sprung().values()


@pytest.mark.parametrize(
    ("name", "given", "taken"),
    [
        *(("stiffness", value, value) for value in (0, 0.25, 1234.5678, 20_000)),
        ("stiffness", 1e9, 20_000),
        ("stiffness", -1, 0),
        ("damping", 5, 0.1),
        ("mode", "implicit", "implicit"),
        ("gravity", False, False),
    ],
)
def test_setting_a_control_runs_the_experiment_once(explorer, runs, name, given, taken):
    explorer.controls[name].value = given
    assert [explorer.values] == [explorer.result.values] == runs == [sprung().values({name: taken})]


def test_assigned_values_move_the_controls_together_and_may_pass_their_ends(explorer, runs):
    seen, values = [], {"stiffness": 30_000, "damping": 0.2, "gravity": False}
    explorer.controls["stiffness"].observe(lambda _: seen.append((explorer.values, explorer.result.values)), "value")
    explorer.values = values
    assert {name: explorer.controls[name].value for name in values} == values
    assert seen == [(sprung().values(values),) * 2] and len(runs) == 1


def test_narrowing_a_slider_moves_its_value(explorer):
    explorer.values = {"stiffness": 500}
    explorer.controls["stiffness"].max = 2
    assert explorer.result.values["stiffness"] == 100


def test_a_request_is_answered_with_what_observers_made_of_it(explorer):
    controls = explorer.controls
    ipywidgets.dlink((controls["stiffness"], "value"), (controls["damping"], "value"), lambda k: k / 1000)
    explorer._handle_custom_msg({"request": "a", "values": {"stiffness": 50}}, [])
    assert explorer._shown["request"] == "a"
    assert explorer._shown["values"] == explorer.values == sprung().values({"stiffness": 50, "damping": 0.05})


def test_values_that_cannot_run_give_the_reason_and_leave_the_explorer_usable():
    explorer, replies = steel.explore(arm, seconds=0.1, sets={"joint_damping": steel.Slider("d", 0, -1, 1)}), []
    explorer.send = replies.append
    with pytest.raises(ValueError, match="joint_damping"):
        explorer.controls["d"].value = -0.5
    explorer._handle_custom_msg({"request": "a", "values": {"d": -1}}, [])
    assert [reply.get("request") for reply in replies] == [None, "a"]
    assert all("joint_damping" in reply["error"] for reply in replies) and explorer.values["d"] == -1
    explorer._handle_custom_msg({"request": "b", "values": {"d": 0.1}}, [])
    assert explorer._shown["request"] == "b" and explorer.result.values["d"] == 0.1


def test_in_a_saved_file_a_control_works_in_the_readers_layout_and_through_a_jslink(page, tmp_path):
    start = {"stiffness": 0, "damping": 0.0123456}  # a plain view would round both
    first, second = (steel.explore(sprung(), values=start, map=False) for _ in range(2))
    ipywidgets.jslink((first.controls["stiffness"], "value"), (second.controls["stiffness"], "value"))
    layout = ipywidgets.VBox([*first.controls.values(), first, second])
    page.emulate_media(reduced_motion="reduce")
    page.goto(steel.save_html(layout, tmp_path / "two.html").as_uri())
    one, two = readers(page, 2)
    assert one.values == two.values == sprung().values(start)

    own = page.locator(".widget-vbox > *")
    drag(own.nth(0), 0.6)
    own.nth(1).locator(".widget-readout").fill("0,05")
    own.nth(3).get_by_role("button", name="off").click()
    one.settle()
    two.settle()
    stiffness = one.values["stiffness"]
    assert 10 < stiffness < 5000 and stiffness == float(f"{stiffness:.3g}")
    assert one.values == sprung().values({"stiffness": stiffness, "damping": 0.05, "gravity": False})
    assert two.values == sprung().values(start | {"stiffness": stiffness})
    expect(one.slider("damping")).to_have_attribute("aria-valuenow", "0.05")
    two.type("stiffness", "0.5")
    expect(own.nth(0).locator(".widget-readout")).to_have_text("0.5")

    before = [reader.ask("session.values") for reader in (one, two)]
    page.wait_for_function("location.hash.match(/stiffness=0.5/g)?.length === 2")
    page.reload()
    for reader, values in zip(readers(page, 2), before, strict=True):  # though both are called "arms"
        reader.settle()
        assert reader.values == values
    assert page.problems == []


def test_a_layout_with_no_explorer_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no explorer"):
        steel.save_html(ipywidgets.VBox([ipywidgets.Label()]), tmp_path / "page.html")


LINKED = """
import ipywidgets, steel
from tests.view.scenes import sprung

first, second = (steel.explore(sprung(), values={"stiffness": 0}, map=False) for _ in range(2))
heard = ipywidgets.Label("nothing").add_class("heard")
def hear(change):
    heard.value = f"{change.new} {first.result.values == first.values}"
for control in first.controls.values():
    control.observe(hear, "value")
ipywidgets.link((first.controls["stiffness"], "value"), (second.controls["stiffness"], "value"))
ipywidgets.VBox([heard, first.controls["stiffness"], first, second])
"""


@pytest.mark.own_tab
def test_in_jupyterlab_a_drag_fires_an_observer_and_a_link_moves_a_second_explorer(page, tmp_path, pytestconfig):
    notebook, folder = tmp_path / "linked.ipynb", tmp_path / "lab"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(LINKED)], metadata=kernel), notebook)
    folder.mkdir()
    page.emulate_media(reduced_motion="reduce")
    with open_in_lab(page, notebook, folder, PYTHONPATH=str(pytestconfig.rootpath)):
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".steel-explorer")).to_have_count(2, timeout=PATIENCE)
        two, one = map(Reader, page.locator(".steel-explorer").all()[::-1])
        heard = page.locator(".heard")

        def both_run(stiffness):
            for reader in (one, two):
                reader.until(f"session.result.values.stiffness === {stiffness}")
                expect(reader.slider("stiffness")).to_have_attribute("aria-valuenow", f"{stiffness:g}")

        both_run(0)
        expect(heard).to_have_text("nothing")  # showing a control does not move it
        one.drag("stiffness", 0.6)
        assert one.values["stiffness"] == pytest.approx(323, rel=0.1)
        expect(heard).to_have_text(f"{float(one.values['stiffness'])} True", timeout=PATIENCE)
        both_run(one.values["stiffness"])

        two.type("stiffness", 12.5)
        both_run(12.5)
        drag(page.locator(".widget-vbox > .widget-slider"), 1.1)
        both_run(20_000)
        one.control("gravity").get_by_role("radio", name="off").click()
        expect(heard).to_have_text("False True", timeout=PATIENCE)
        one.root.get_by_label("Reset", exact=True).click()
        both_run(2)
        assert one.values == sprung().values()
        expect(one.control("gravity").get_by_role("radio", name="on")).to_be_checked()
        assert page.problems == []
