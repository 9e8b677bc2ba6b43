PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all test-unit test-engines test-windows test-official test-kubernetes test-tools
.PHONY: conformance pull-images lint bench soak load pins engine bundle
.NOTPARALLEL:

demo: engine pull-images
	@$(BIN)/python -m scripts.demo

# The tests start Onyx many times, which is slow without cached bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2

test: test-tools
	$(PYTEST) --dist loadgroup -m quick $(ARGS)

test-all: test-tools
	@$(BIN)/onyx pull python@3.11
	$(PYTEST) --dist loadgroup $(ARGS)

test-unit: .venv/installed
	$(PYTEST) --dist worksteal tests/unit $(ARGS)

# The first two need root on Debian, and test-windows also micromamba.
test-engines test-windows test-official: test-tools
	LANGUAGES="$(LANGUAGES)" .ci/$@ $(ARGS)

test-tools: engine pull-images
	@scripts/setup.sh test-tools

# Needs kubectl, and a KUBECONFIG whose nodes have the images that `onyx pull` made.
test-kubernetes: .venv/installed
	$(BIN)/pytest tests/kubernetes tests/contract tests/integration/packages --mode kubernetes $(ARGS)

conformance: engine pull-images
	scripts/conformance.sh

# Exit code 3 means that an image has to be built from Debian packages and mmdebstrap is missing.
# The registry has just been tried then, so it is asked again only for what Debian cannot give.
pull-images: .venv/installed
	@$(BIN)/onyx pull $(LANGUAGES) || \
	  { [ $$? = 3 ] && scripts/setup.sh image-builder && \
	    { $(BIN)/onyx pull --source debian $(LANGUAGES) || $(BIN)/onyx pull $(LANGUAGES); }; }

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: engine pull-images
	@$(BIN)/python -m scripts.bench $(ARGS)

soak: engine pull-images
	@$(BIN)/python -m scripts.soak $(ARGS)

bundle: .venv/installed
	@$(BIN)/python -m scripts.bundle

load: engine pull-images
	@$(BIN)/python -m scripts.team_load $(ARGS)

pins:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	  --all-extras --group dev pyproject.toml -o requirements-dev.txt

engine: .venv/installed
	@scripts/setup.sh engine

.venv/installed: pyproject.toml requirements-dev.txt
	@PYTHON=$(PYTHON) scripts/setup.sh venv
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt -e .
	@touch $@
