"""What counts as a fault in an executed notebook."""

from nbformat import v4

from steel.publish.notebooks import execute

CELLS = [
    "import os, sys, warnings, warp; warp.init(); print(os.environ['STEEL_PUBLISHING'], os.path.basename(os.getcwd()))",
    r"print('\rcompiling: 5 s', end='', file=sys.stderr, flush=True); print('\rcompiling: 10 s', file=sys.stderr)",
    "warnings.warn('a wobbly joint')",
    "import ipywidgets\nout = ipywidgets.Output()\ndisplay(out)\nwith out:\n    raise KeyError('hidden')",
    "1 / 0",
]


def test_warnings_and_errors_are_faults_even_inside_a_widget_and_progress_is_not(tmp_path):
    result = execute(v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in CELLS]), tmp_path, 120)
    error, warning, hidden = result.faults
    assert "ZeroDivisionError" in error
    assert warning.startswith("cell 3 ")
    assert "a wobbly joint" in warning
    assert "KeyError: 'hidden'" in hidden
    first, progress = result.notebook.cells[:2]
    assert "".join(output.text for output in first.outputs) == f"1 {tmp_path.name}\n", "Warp's greeting stays out"
    assert progress.outputs == []
