"""What counts as a fault in an executed notebook."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from nbformat import v4

from steel.publish.fork_server import ForkServer
from steel.publish.notebooks import environment, execute

CELLS = [
    "import os, sys, warnings, warp; warp.init(); print(os.environ['STEEL_PUBLISHING'], os.path.basename(os.getcwd()))",
    r"print('\rcompiling: 5 s', end='', file=sys.stderr, flush=True); print('\rcompiling: 10 s', file=sys.stderr)",
    "warnings.warn('a wobbly joint')",
    "import ipywidgets\nout = ipywidgets.Output()\ndisplay(out)\nwith out:\n    raise KeyError('hidden')",
    "1 / 0",
]


@pytest.fixture(scope="module")
def server():
    started = ForkServer(environment())
    yield started
    started.close()


def run(cells, folder, server, timeout=120):
    return execute(v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells]), folder, timeout, server)


@pytest.mark.parametrize("forked", [False, True])
def test_warnings_and_errors_are_faults_even_inside_a_widget_and_progress_is_not(tmp_path, server, forked):
    result = run(CELLS, tmp_path, server if forked else None)
    error, warning, hidden = result.faults
    assert "ZeroDivisionError" in error
    assert warning.startswith("cell 3 ")
    assert "a wobbly joint" in warning
    assert "KeyError: 'hidden'" in hidden
    first, progress = result.notebook.cells[:2]
    assert "".join(output.text for output in first.outputs) == f"1 {tmp_path.name}\n", "Warp's greeting stays out"
    assert progress.outputs == []


def test_forked_kernels_share_nothing_and_find_their_folders_modules(tmp_path, server):
    (tmp_path / "mine.py").write_text("")
    cells = [
        "import mine, newton, numpy; assert not hasattr(newton, 'seen'); newton.seen = 1; print(numpy.random.rand())",
        "import subprocess; assert subprocess.run('exit 3', shell=True).returncode == 3",
        "import matplotlib.pyplot as plt; plt.plot([0, 1]);",
    ]
    first, second = (run(cells, tmp_path, server) for _ in range(2))
    assert first.faults == second.faults == []
    assert first.notebook.cells[0].outputs != second.notebook.cells[0].outputs
    assert "image/png" in first.notebook.cells[2].outputs[0].data


def test_notebooks_that_need_one_kernel_at_the_same_time_compile_it_once(tmp_path, server):
    (tmp_path / "mine.py").write_text("import warp as wp\n\n@wp.kernel\ndef idle():\n    pass\n")
    cells = [
        f"import warp as wp; wp.config.kernel_cache_dir = {str(tmp_path / 'cache')!r}; wp.init(); import mine",
        "import glob, os, time; open(f'ready{os.getpid()}', 'w').close()",
        "while len(glob.glob('ready*')) < 2: time.sleep(0.01)",
        "wp.config.log_level = wp.LOG_INFO; wp.launch(mine.idle, 1, device='cpu')",
    ]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: run(cells, tmp_path, server), range(2)))
    said = "".join(output.text for result in results for output in result.notebook.cells[-1].outputs)
    assert said.count("(compiled)") == said.count("(cached)") == 1


@pytest.mark.parametrize(("cell", "words"), [("import os; os._exit(1)", "died"), ("while True: pass", "timed out")])
def test_a_forked_kernel_that_dies_or_hangs_is_a_fault(tmp_path, server, cell, words):
    (fault,) = run([cell], tmp_path, server, timeout=2 if words == "timed out" else 120).faults
    assert words in fault
