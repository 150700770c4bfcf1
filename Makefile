PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
# An editable install compiles none of Steel, so without this every process of a build or a test would.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book lab test lint browser firefox clean

book: $(VENV)/.installed  ## Build the book into _build/html
	"$(BIN)/steel" build

lab: $(VENV)/.installed  ## Open your own copy of the chapters in JupyterLab
	"$(BIN)/steel" lab

test: lint browser firefox  ## Run every check
	"$(BIN)/pytest" --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-test
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

# The tests of JavaScript need node, and Playwright carries one.
browser: $(VENV)/.installed-test
	@command -v node >/dev/null || ln -sf "$$("$(BIN)/python" -c \
		'import playwright; print(playwright.__path__[0])')/driver/node" "$(BIN)/node"
	@test -n "$$STEEL_CHROMIUM" || command -v chromium >/dev/null || "$(BIN)/playwright" install chromium || \
		{ echo "No browser: install Chromium, or set STEEL_CHROMIUM to its path." >&2; exit 1; }

# One test runs in Firefox. Playwright's build of it does not speak to other drivers, so this is the system's.
firefox:
	@test -n "$$STEEL_FIREFOX" || command -v firefox-esr >/dev/null || command -v firefox >/dev/null || \
		{ sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); $$sudo apt-get update -qq && \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends firefox-esr; } || \
		{ echo "No Firefox: install it, or set STEEL_FIREFOX to its path." >&2; exit 1; }

$(VENV)/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Steel needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/uv
	"$(BIN)/uv" pip install --compile-bytecode --python "$(BIN)/python" --editable .
	@touch "$@"

$(VENV)/.installed-test: pyproject.toml | $(VENV)/bin/uv
	"$(BIN)/uv" pip install --compile-bytecode --python "$(BIN)/python" --editable ".[test]"
	@touch "$@" "$(VENV)/.installed"

clean:
	rm -rf _build dist
