PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := examples/cluster-aliases-swapped

# Without byte code, each of the many processes that tests start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-service test lint benchmark constraints

demo: .venv/.installed
	@echo '$$ policysvc check $(EXAMPLE)/plan.json --source $(EXAMPLE)/src'
	@# The example is meant to fail, which is status 1.
	@$(BIN)/policysvc check $(EXAMPLE)/plan.json --source $(EXAMPLE)/src; test $$? -eq 1

demo-service: .venv/.installed
	@$(BIN)/python examples/demo_service.py

test: .venv/.dev-installed
	sh scripts/install_chromium.sh
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -q -n auto --dist loadgroup --no-loadscope-reorder

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	"$$($(BIN)/python -m tests.support.programs opa)" check --strict policies policysvc/policy/unknowns
	"$$($(BIN)/python -m tests.support.programs opa)" fmt --list --fail policies examples policysvc/policy/unknowns
	"$$($(BIN)/python -m tests.support.programs regal)" lint policies

benchmark: .venv/.dev-installed
	$(BIN)/python -m benchmarks.peers

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/.dev-installed: .venv/.installed
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
