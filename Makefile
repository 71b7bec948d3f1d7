# Every target builds the virtual environment that it needs. It takes only Python 3.11 or later.

PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
ARGS ?=

# Packages are installed uncompiled, and each of the tests' many processes would compile them again.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
# A file's tests stay together, since some share one running Airflow.
PYTEST := $(BIN)/python -m pytest --dist loadfile
WITH_POSTGRES := $(BIN)/python -m tests.support.postgres
MANAPOOL_TESTS := tests/vendors/manapool tests/webhooks/test_register.py tests/dags/test_manapool.py tests/model
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command 'make requirements' pyproject.toml

.PHONY: help demo up test test-services lint life shelf soak manapool-spec mutations fuzz bench requirements

help:
	@awk -F ':.*## ' '/^[.a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/requirements.installed ## Run three nights of a sample store against the sandbox
	@$(BIN)/cardsync demo

up: $(VENV)/requirements.installed ## Start the Airflow UI with sample accounts, until Ctrl-C
	@$(BIN)/cardsync up $(ARGS)

test: $(VENV)/requirements-dev.installed ## Run the tests that need no server
	$(PYTEST) --numprocesses 2 -m "not services" $(ARGS)

# Many of these wait on the real clock, so it takes a third process to keep two cores busy.
test-services: $(VENV)/requirements-services.installed ## Run the rest; needs Postgres, PgBouncer, Redis, Chromium and Compose
	$(WITH_POSTGRES) --no-fsync $(PYTEST) --numprocesses 3 --no-loadscope-reorder -m services $(ARGS)

lint: $(VENV)/requirements-dev.installed ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

life: $(VENV)/requirements-dev.installed ## Simulate a month of four shops, and judge each
	$(BIN)/python -m tests.model.life $(ARGS)

shelf: $(VENV)/requirements-dev.installed ## Simulate 60 nights of a shop for each kind of till
	$(BIN)/python -m tests.model.simulation
	$(BIN)/python -m tests.shopify.simulation
	$(BIN)/python -m tests.watch.simulation

soak: $(VENV)/requirements-dev.installed ## Run many random nights with faults; needs Postgres installed
	$(WITH_POSTGRES) $(BIN)/python -m tests.soak $(ARGS)

manapool-spec: $(VENV)/requirements-dev.installed ## Check the tests' Mana Pool traffic against SPEC=<its openapi.json>
	$(if $(SPEC),,$(error Name a copy of Mana Pool's OpenAPI spec with SPEC=. docs/testing.md says where it is served))
	$(BIN)/python -m pytest -p tests.vendors.manapool.spec --manapool-spec="$(SPEC)" -k "not postgres" \
		$(or $(ARGS),$(MANAPOOL_TESTS))

mutations: $(VENV)/requirements-dev.installed ## Break cardsync, and see a judge or a close call catch it
	$(BIN)/python -m tests.mutations $(ARGS)

fuzz: $(VENV)/requirements-dev.installed ## Fuzz each parser for 30 seconds
	$(BIN)/python -m tests.fuzz $(ARGS)

bench: $(VENV)/requirements-dev.installed ## Run the benchmarks; needs Postgres installed
	$(WITH_POSTGRES) $(BIN)/python -m benchmarks $(ARGS)

.env: ## Generate the secrets that docker-compose.yaml needs
	@umask 077 && $(PYTHON) docker/generate_env.py > $@.partial && mv $@.partial $@
	@echo "Wrote $@. The login is admin, and its password is ADMIN_PASSWORD there."

requirements: ## Pin the dependencies in pyproject.toml again; needs uv
	$(COMPILE) --all-extras --group dev --group services --output-file requirements-services.txt
	$(COMPILE) --group dev --constraints requirements-services.txt --output-file requirements-dev.txt
	$(COMPILE) --constraints requirements-services.txt --output-file requirements.txt
	.ci/pin-lowest

$(BIN)/pip:
	$(if $(PYTHON),,$(error cardsync needs Python 3.11 or later. Name one with PYTHON=))
	@$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: %.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into $(VENV), which takes a minute or two the first time."
	@$(BIN)/python -m pip install -qq --disable-pip-version-check --no-compile --no-deps --requirement $< --editable .
	@touch $@
