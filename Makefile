PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint lock

run: .venv/runtime
	$(BIN)/pfws serve $(ARGS)

test: .venv/development
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs uv.
lock:
	uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--all-extras pyproject.toml -o requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/development: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@ .venv/runtime
