PYTHON ?= python3
BIN := .venv/bin
PYTEST := PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -q
# These need no program but OPA.
QUICK := tests/rules/test_cases.py::test_findings_and_regions_are_as_labelled tests/rules/test_word_signs.py \
	tests/rules/test_identity.py tests/edits tests/render tests/inventory tests/terraform/plan \
	tests/terraform/source/test_evaluate.py tests/terraform/source/test_tree.py tests/redaction/test_secrets.py \
	tests/policy/configuration/test_governance.py tests/policy/configuration/test_scopes.py tests/cli/test_local_config.py \
	tests/policy/sets/test_loading.py tests/tools/diagnose/test_log.py \
	tests/test_rego.py tests/test_docs.py --ignore tests/inventory/test_known_parts.py
EXAMPLE := examples/cluster-aliases-swapped

# Without byte code, each of the many processes that tests start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-service quick test sweep lint benchmark constraints

demo: .venv/.installed
	@echo '$$ policysvc check $(EXAMPLE)/plan.json --source $(EXAMPLE)/src'
	@# The example is meant to fail, which is status 1.
	@$(BIN)/policysvc check $(EXAMPLE)/plan.json --source $(EXAMPLE)/src; test $$? -eq 1

demo-service: .venv/.installed
	@$(BIN)/python examples/demo_service.py

quick: .venv/.dev-installed
	$(PYTEST) -n 2 --dist worksteal $(QUICK)

test: .venv/.dev-installed
	sh scripts/install_chromium.sh
	$(PYTEST) -n auto --dist loadgroup --no-loadscope-reorder

# Every type and case, in the tests of which `make test` runs a sample.
sweep: .venv/.dev-installed
	SWEEP=1 $(PYTEST) -n auto --dist loadgroup --no-loadscope-reorder $$(grep -rl --include='test_*.py' support.sweeps tests)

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
