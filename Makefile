PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install -q --no-compile

.PHONY: demo test check bench

demo: .venv/.demo
	$(BIN)/rgp evolve small-maze

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python benchmarks/throughput.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sexp-rgp needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	$(BIN)/python -m compileall -q sexp_rgp
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	$(BIN)/python -m compileall -q sexp_rgp
	touch $@ .venv/.demo
