PYTHON ?= python3
BIN := .venv/bin

.PHONY: run lessons test verify bench docs install

run: install
	$(BIN)/simrec run scenarios/fresh_tracks.yaml $(ARGS)

lessons: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[lessons]"
	$(BIN)/jupyter notebook lessons

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

verify: install
	$(BIN)/pytest -m full_size

bench: install
	$(BIN)/python benchmarks/against_peers.py $(ARGS)

docs: install
	$(BIN)/python -m tools.settings_page > docs/settings.md

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
