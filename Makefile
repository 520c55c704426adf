PYTHON ?= python3
BIN := .venv/bin
TYPESCRIPT := clients/typescript
CONSOLE := service/web
# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint lint-console lock typescript check-image

run: .venv/runtime
	$(BIN)/pfws serve $(ARGS)

# Many tests wait for a clock or a process, so three keep two cores busy.
test: .venv/development typescript
	$(BIN)/pytest -n 3 $(ARGS)

lint: .venv/development typescript $(if $(shell command -v npm),lint-console)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

lint-console: $(CONSOLE)/node_modules/.package-lock.json
	cd $(CONSOLE) && npm run --silent lint

# Building it checks its types. Without npm, its tests are skipped.
typescript: $(if $(shell command -v npm),$(TYPESCRIPT)/dist/index.js)

# It takes minutes, and needs root, buildah and mmdebstrap.
check-image:
	deploy/check-image

# Needs uv.
lock:
	uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--all-extras pyproject.toml clients/python/pyproject.toml -o requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/development: pyproject.toml clients/python/pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]' \
		--editable clients/python
	touch $@ .venv/runtime

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

$(TYPESCRIPT)/dist/index.js: $(TYPESCRIPT)/node_modules/.package-lock.json \
		$(TYPESCRIPT)/tsconfig.json $(wildcard $(TYPESCRIPT)/src/*.ts)
	cd $(TYPESCRIPT) && npm run --silent build
