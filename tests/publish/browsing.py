"""What the tests of published pages share."""

from playwright.sync_api import expect

from tests.publish import scenes


def assert_sliders_run(page):
    """The first explorer, of `scenes.swing`, follows its slider to Python's answer."""
    explorer = page.locator(".steel-explorer").first
    explorer.scroll_into_view_if_needed()
    readout = explorer.locator(".steel-readout")
    start, end = (f"{scenes.swing().run(armature=value).readout('Last angle')[0]:.3g}" for value in (0, 1))
    assert start != end
    expect(readout).to_contain_text(start.lstrip("-"), timeout=120_000)
    explorer.get_by_role("slider", name="Armature").press("End")
    expect(readout).to_contain_text(end.lstrip("-"), timeout=120_000)
