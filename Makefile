PYTHON ?= python3
OLD_PYTHON ?= python3.11
VENV ?= .venv
LINEAMENT_DATA ?= ../shared/data
LINEAMENT_SOURCES ?= ../sources
export LINEAMENT_DATA LINEAMENT_SOURCES
BIN := $(VENV)/bin

.PHONY: demo test check bounds lock lowest models open-wheel bench reproduce

demo: $(VENV)/has-demo
	$(BIN)/lineament demo

test: $(VENV)/has-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

check: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Kernels do not check bounds, so the tests that reach them most directly run once more with checks.
bounds: $(VENV)/has-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/channels tests/stages tests/model

models: $(VENV)/has-demo .venv-mediapipe/ready
	$(BIN)/python -m tools.models $(LINEAMENT_DATA) build/models $(ONLY)

open-wheel: $(VENV)/has-demo
	$(BIN)/python -m tools.open_wheel dist

bench: $(VENV)/has-dev .venv-mediapipe/ready
	$(BIN)/pip install --quiet dlib-bin
	$(BIN)/python -m benchmarks $(ONLY)

reproduce: $(VENV)/has-dev
	$(BIN)/python -m benchmarks.reproduce $(ONLY)

# One file for every system and Python version. It keeps the versions that it has, unless UPGRADE=1.
lock: $(VENV)/has-uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.15 --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock $(if $(UPGRADE),--upgrade)

# The tests on the oldest libraries that pyproject.toml allows.
lowest: $(VENV)/has-uv
	$(PYTHON) -m venv --clear build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --only-binary :all: \
		--requirements pyproject.toml --extra all --editable .
	build/lowest/bin/pip install --quiet pytest hypothesis
	build/lowest/bin/pytest

$(VENV)/has-uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	touch $@

$(VENV)/has-%: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable ".[$*]"
	touch $@

# This release holds the Face Mesh weights, which the newest leave out. Its build for Python 3.12, the last, can crash.
.venv-mediapipe/ready:
	$(OLD_PYTHON) -m venv .venv-mediapipe
	.venv-mediapipe/bin/pip install --quiet mediapipe==0.10.14
	touch $@
