PYTHON ?= python3
DATA ?= ../shared/data
RUN ?= runs/multi30k-ctc
BIN := .venv/bin
COMPILED := $(shell grep -rl '^\# cython:' nmexp --include='*.py') $(wildcard nmexp/*/*.pxd)

.PHONY: install demo test lint bench budgets

install: .venv/.installed

.venv/.installed: pyproject.toml setup.py $(COMPILED)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv/.peers: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/pip install --quiet --no-deps pyctcdecode
	touch $@

bench: .venv/.peers
	$(BIN)/python -m benchmarks "$(DATA)" $(ROWS)

budgets: install
	$(BIN)/python -m benchmarks.budgets "$(DATA)" "$(RUN)"

demo: install
	$(BIN)/nmexp-train experiments/demo.ini --overwrite

test: install
	$(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
