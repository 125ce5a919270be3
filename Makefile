PYTHON ?= python3
SCALE ?=
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: table venv lint test test-full lock

table: $(INSTALLED)
	$(BIN)/snakemake --cores all results/table2.csv $(if $(SCALE),--config scale=$(SCALE))

venv: $(INSTALLED)

# The lock is a constraints file, so a CPU build of torch does not drag in the CUDA libraries.
$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "turncredit needs Python 3.11 or later: make PYTHON=python3.11" >&2; exit 2; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing the locked dependencies, which takes a few minutes."
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m 'not slow'

test-full: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.lock --quiet
