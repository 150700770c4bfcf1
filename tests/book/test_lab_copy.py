"""A reader's copy of the book in a real JupyterLab, started with its default limits: links, and uploads."""

import nbformat
import pytest
import trimesh
from playwright.sync_api import expect

from steel.bench.browser import PATIENCE, open_in_lab
from steel.check.upload import MAX_BYTES
from steel.publish.lab import copy_book
from tests.book.chapter import BOOK
from tests.check.samples import edited
from tests.view.driving import Reader

pytestmark = pytest.mark.own_tab

RUN = "jupyterapp.commands.execute('notebook:run-cell').then(() => null)"


def shown(page):
    return page.locator(f"[id='{page.evaluate('jupyterapp.shell.currentWidget.id')}']")


def follow(page, words, path):
    shown(page).get_by_role("link", name=words, exact=True).first.click()
    page.wait_for_function("path => jupyterapp.shell.currentWidget.context.path === path", arg=path)


def test_links_lead_from_the_first_page_to_an_explorer_with_its_sliders_set(page, tmp_path):
    page.emulate_media(reduced_motion="reduce")
    copy_book(BOOK, tmp_path)
    with open_in_lab(page, BOOK / "index.ipynb", tmp_path):
        follow(page, "the API", "reference/api.md")
        follow(page, "steel.check_robot", "reference/api.md")
        expect(shown(page).get_by_role("heading", name="check_robot")).to_be_in_viewport(timeout=PATIENCE)

        page.get_by_role("tab", name="index.ipynb").click()
        follow(page, "My simulation misbehaves", "start/symptoms.md")
        follow(page, "Jitters", "start/symptoms.md")
        expect(shown(page).get_by_role("heading", name="It jitters")).to_be_in_viewport(timeout=PATIENCE)

        follow(page, "See the cure", "examples.ipynb")
        expect(shown(page).locator(".jp-Cell.jp-mod-active")).to_contain_text("spring_mode=implicit", timeout=PATIENCE)
        page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.kernelDisplayStatus === 'idle'")
        page.evaluate(RUN)
        values = Reader(shown(page).locator(".steel-explorer")).values
        assert (values["stiffness"], values["spring_mode"]) == (24_000, "implicit")


def test_a_large_mesh_uploads_and_a_failed_upload_stops_no_other(page, tmp_path):
    page.emulate_media(reduced_motion="reduce")
    (mine := tmp_path / "mine").mkdir()
    cell = nbformat.v4.new_code_cell("from steel.check.picker import Picker\nPicker()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), mine / "pick.ipynb")
    trimesh.creation.icosphere(7, radius=0.05).export(mesh := mine / "hand.stl")
    assert mesh.stat().st_size > 12e6
    robot = edited(mine, {'<box size="0.1 0.08 0.06"/>': '<mesh filename="package://arm/meshes/hand.stl"/>'})
    (broken := mine / "broken.urdf").write_text("<robot")
    with (huge := mine / "huge.stl").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 10**6)

    def upload(*files):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").click()
        chooser.value.set_files(files)

    with open_in_lab(page, mine / "pick.ipynb", tmp_path):
        page.evaluate(RUN)
        output = page.locator(".jp-OutputArea")
        upload(robot, huge)
        expect(output).to_contain_text("past the limit", timeout=PATIENCE)
        upload(broken)
        expect(output).to_contain_text("broken XML", timeout=PATIENCE)
        upload(robot, mesh)
        reader = Reader(output.locator(".steel-explorer"))
        expect(output.locator(".steel-verdict.steel-sound")).to_be_visible()
        assert "left out" not in output.inner_text() and reader.values
        output.get_by_label("--ke").fill("shoulder=30")
        output.get_by_label("--ke").press("Enter")
        output.get_by_role("button", name="Write the mended file").click()
        with page.expect_download() as download:
            output.get_by_role("link", name="arm.mended.urdf").click()
        assert "Written by Steel" in download.value.path().read_text()
        upload(broken)
        expect(output).to_contain_text("broken XML", timeout=PATIENCE)
