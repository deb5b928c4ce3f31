PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test verify install

run: install
	$(BIN)/simrec run scenarios/fresh_tracks.yaml $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

verify: install
	$(BIN)/pytest -m full_size

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
