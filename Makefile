# Airflow does not run on Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
PIP ?= $(BIN)/python -m pip
INSTALL := $(PIP) install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-e2e lint generate bench

demo: $(VENV)/.base  ## Run the example DAGs through Airflow
	$(BIN)/ftops demo

test: $(VENV)/.dev  ## The quick tests, which start neither Airflow nor Spark
	$(BIN)/pytest -n 2 -m "not e2e"

test-e2e: $(VENV)/.e2e  ## Against real servers, which the tests start and stop; ONLY= picks some
	$(BIN)/pytest -n 2 -m e2e -k "$(ONLY)"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(VENV)/.dev  ## Rewrite the operators, docs/reference.md and configs/schemas from the options
	$(BIN)/python -m tools.generate

bench: $(VENV)/.dev  ## Rewrite the tables in docs/performance.md; ONLY=pattern picks cases
	$(BIN)/python -m benchmarks.run "$(ONLY)"
	$(if $(ONLY),,$(BIN)/python -m benchmarks.in_memory)
	$(if $(ONLY),,$(BIN)/python -m benchmarks.large_index)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing ftops and Airflow into $(VENV). This takes a minute or two."
	$(INSTALL) .
	@touch $@

$(VENV)/.e2e: $(VENV)/.dev
	@echo "Installing the providers for Google, Azure and Kubernetes, Azurite and an old Airflow."
	$(INSTALL) ".[e2e]"
	npm install --silent --no-audit --no-fund --no-package-lock --prefix $(VENV)/azurite azurite@3.38.0
	$(PYTHON) -m venv --without-pip $(VENV)/oldest
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest --constraint tests/e2e/oldest-airflow.txt --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing ftops, Airflow, Spark and the test tools into $(VENV). This takes a few minutes."
	$(INSTALL) ".[dev]"
	@touch $@ $(VENV)/.base
