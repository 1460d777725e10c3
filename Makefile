PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := .venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
export PATH := $(BIN):$(PATH)

.PHONY: repro test test-models lint

repro: .venv/core
	.venv/bin/dvc repro
	@.venv/bin/graphloop status --brief

test: .venv/development
	.venv/bin/python -m pytest --numprocesses auto --dist worksteal -m "not models"

test-models: .venv/models
	.venv/bin/python -m pytest -m models

lint: .venv/development
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Each stamp records an install. The search is compiled here, once, rather than in a first stage.
.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	.venv/bin/python -c "import graphrag; graphrag.Index.build([]).search('')"
	touch $@

.venv/development: .venv/core
	$(INSTALL) --editable ".[dask,langchain,llamaindex,office,test,lint]"
	touch $@

.venv/models: .venv/development
	$(INSTALL) torch
	$(INSTALL) --editable ".[dense,test-models]"
	touch $@
