PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test test-thorough lint format check wheel

serve: .venv/.run
	$(BIN)/evoscope serve $(ARGS)

# The engine is compiled once beforehand, or every test process would do it.
# Three processes suit two cores, since the fault tests mostly wait. All run at the workers' low priority, or
# the pages and tests that wait for a run would starve it.
PYTEST := $(BIN)/python -m tests.support.warm && nice $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test: .venv/.dev
	$(PYTEST) -m "not thorough" $(ARGS)

test-thorough: .venv/.dev
	$(PYTEST) -m thorough $(ARGS)

lint: .venv/.dev node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	npm run --silent check

format: .venv/.dev node_modules
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	npm run --silent format

check: lint test test-thorough

wheel: .venv/.run
	$(BIN)/pip wheel --no-deps --wheel-dir dist .

.venv/.run: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@
