BIN := .venv/bin
INSTALLED := .venv/.installed
# Without uv on PATH, any python3 installs a copy into .uv. uv then finds or fetches the Python in .python-version.
UV := $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: run test test-quick test-slow bench lint install upgrade

run: install
	$(BIN)/operabench run

test: install
	$(BIN)/pytest -n 2 --dist loadgroup

test-quick: install
	$(BIN)/pytest -n 2 -m "not (integration or slow)"

test-slow: install
	$(BIN)/pytest -n 2 -m slow

bench: install
	$(BIN)/python -m benchmarks $(JOBS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

upgrade: | $(UV)
	$(UV) pip compile --quiet --upgrade --extra dev --no-header --no-annotate pyproject.toml --output-file constraints.txt

$(INSTALLED): pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --constraints constraints.txt --editable ".[dev]"
	touch $@

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv
