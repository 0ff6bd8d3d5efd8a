# Each target sets up .venv first if it has to.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: match train test lint benchmark reference clean

match: $(VENV)/.base
	$(BIN)/agent2d match $(ARGS)

train: $(VENV)/.train
	$(BIN)/agent2d train training/full.yaml $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev
	$(BIN)/pytest tests/benchmarks --benchmark-only

reference: $(VENV)/.dev
	$(BIN)/python -m agent2d_py.cli.reference > docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV), once." >&2
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.train: pyproject.toml | $(BIN)/python
	@echo "Installing the training extras into $(VENV), once." >&2
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[train]'
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[train,bundle,rl,dev]'
	touch $@

clean:
	rm -rf $(VENV) build dist
