# Name a Python with PYTHON=..., and .venv is made anew if it has another version.
SUPPORTED := python3 python3.13 python3.12 python3.11 python3.10
VERSION := -c 'import sys; v = sys.version_info[:2]; print(*v, sep=".") if (3, 10) <= v <= (3, 13) else 0'
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt $(PIP_OPTIONS)

.PHONY: demo test test-windows lint install benchmarks always

demo: .venv/installed
	$(BIN)/gaze demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 3 --dist worksteal

# The tests of what differs between systems, on Windows' own Python under Wine.
test-windows:
	.ci/wine -m pytest @tests/systems/selection.txt

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-dev
	$(PIP) -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

install: .venv/installed

# Left as it is, unless its Python is unsupported, gone, or not the version that was named.
.venv/pyvenv.cfg: always
	@for python in $(if $(PYTHON),"$(PYTHON)",$(BIN)/python $(SUPPORTED)); do \
		wanted=$$("$$python" $(VERSION) 2>/dev/null); \
		[ -n "$$wanted" ] || continue; \
		[ "$$wanted" = "$$($(BIN)/python $(VERSION) 2>/dev/null)" ] && exit; \
		echo "Making .venv with Python $$wanted."; \
		"$$python" -m venv --clear .venv && exit; \
		rm -f $@ $(BIN)/python; exit 1; \
	done; \
	echo "$(if $(PYTHON),$(PYTHON) is not,Found no) Python 3.10 to 3.13." \
		"Install one, and name it: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
	exit 1

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(PIP) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(PIP) -e '.[dev,dask,hub]'
	touch .venv/installed $@
