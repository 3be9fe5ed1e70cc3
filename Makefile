PYTHON ?= python3
BIN := .venv/bin
COMPILED := $(shell grep -rl '^\# cython:' nmexp --include='*.py') $(wildcard nmexp/*/*.pxd)

.PHONY: install demo test lint

install: .venv/.installed

.venv/.installed: pyproject.toml setup.py $(COMPILED)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/nmexp-train experiments/demo.ini --overwrite

test: install
	$(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
