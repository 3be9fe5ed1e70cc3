PYTHON ?= python3
PYTHONS ?= python3.11 python3.12
DATA ?= ../shared/data
RUN ?= runs/multi30k-ctc
SCHEDULERS ?= slurm sge
BIN := .venv/bin
COMPILED := $(shell grep -rl '^\# cython:' nmexp --include='*.py') $(wildcard nmexp/*/*.pxd)
PACKAGES_slurm := slurm-wlm munge
PACKAGES_sge := gridengine-master gridengine-exec gridengine-client
CLUSTER_PACKAGES := iproute2 $(foreach scheduler,$(SCHEDULERS),$(PACKAGES_$(scheduler)))

.PHONY: install demo test test-slow test-installs test-cluster lint bench budgets

install: .venv/.installed

.venv/.installed: pyproject.toml setup.py $(COMPILED) $(wildcard bin/*-job)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q nmexp  # as pip does for a wheel, so that commands start as fast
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
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

test-slow: install
	$(BIN)/pytest -q -n 2 -m slow

test-installs:
	tests/installs $(PYTHONS)

# As root, on Debian.
test-cluster: install
	dpkg --verify $(CLUSTER_PACKAGES) >/dev/null 2>&1 || { apt-get update && \
		DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $(CLUSTER_PACKAGES); }
	for scheduler in $(SCHEDULERS); do \
		tests/jobs/with-scheduler $$scheduler $(BIN)/pytest -q -m cluster --durations=0 tests/jobs || exit; \
	done

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
