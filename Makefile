PYTHON ?= python3
BIN := .venv/bin
# UV may give the path of uv, which installs many times faster than pip.
INSTALL := $(if $(UV),$(UV) pip install --python $(BIN)/python,$(BIN)/pip install)
# The calculator's linters, axe and the FHIR validators. Without npm, their tests are skipped.
NODE_TOOLS := node_modules/.package-lock.json

.PHONY: run test test-quick lint check-install models

run: .venv/installed
	$(BIN)/clinrisk serve

test: .venv/installed-dev $(if $(shell command -v npm),$(NODE_TOOLS))
	$(BIN)/pytest -n 2 --dist loadfile

test-quick: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

lint: .venv/installed-dev $(NODE_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Installs the wheel, or with FROM=git the last commit, in a fresh environment and uses it there.
check-install: .venv/installed-dev
	$(BIN)/python -m tests.install.check $(FROM)

# Retrains the shipped models from the public data in the folder $CLINRISK_DATA.
models: .venv/installed
	$(BIN)/python scripts/build_models.py

$(NODE_TOOLS): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

$(BIN)/python:
	@$(PYTHON) scripts/check_python.py
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@$(BIN)/python scripts/check_python.py
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	@$(BIN)/python scripts/check_python.py
	$(INSTALL) --editable '.[dev]'
	$(INSTALL) --no-deps dcurves lifelines
	touch .venv/installed $@
