PYTHON ?= python3
VENV ?= .venv
LINEAMENT_DATA ?= ../shared/data
export LINEAMENT_DATA
BIN := $(VENV)/bin

.PHONY: demo test check bounds models bench reproduce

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
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/bounds $(BIN)/pytest -q tests/channels tests/stages tests/model

models: $(VENV)/has-demo
	$(BIN)/python -m lineament.training.bundled $(LINEAMENT_DATA) build/models

bench: $(VENV)/has-dev .venv-mediapipe/ready
	$(BIN)/pip install --quiet dlib-bin
	$(BIN)/python -m benchmarks $(ONLY)

reproduce: $(VENV)/has-dev
	$(BIN)/python -m benchmarks.reproduce $(ONLY)

$(VENV)/has-%: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@

# MediaPipe pins libraries that clash with ours.
.venv-mediapipe/ready:
	$(PYTHON) -m venv .venv-mediapipe
	.venv-mediapipe/bin/pip install --quiet mediapipe==0.10.14
	touch $@
