# Each target sets up what it needs in .venv. None needs root.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOAKS = $(filter-out common %_inside,$(basename $(notdir $(wildcard tests/soak/*.py))))

.PHONY: help install demo test lint format bench baseline labeller sample soak clean

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 16

install: $(VENV)/workstation ## Install edgewatch and edgewatchd in .venv/bin

demo: $(VENV)/workstation ## Train on a simulated toll plaza and watch its alerts arrive
	$(BIN)/edgewatch demo $(ARGS)

# Many tests wait on servers, so more processes than cores still save time.
test: $(VENV)/dev ## Run the tests; ARGS go to pytest
	$(BIN)/edgewatchd --compile
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/dev ## Check style, types and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/dev ## Format the code
	$(BIN)/ruff format

bench: $(VENV)/dev ## Measure speed and memory beside peers; ARGS="--help" lists the rows
	PYTHONPATH=tools $(BIN)/python -m benchmarks $(ARGS)

labeller: $(VENV)/dev ## Train the network that labels tracks; ARGS="SCENES BOXES"
	PYTHONPATH=tools $(BIN)/python -m labeller $(ARGS)

baseline: $(VENV)/dev ## Rewrite the accuracy baseline from the scenes in EDGEWATCH_FOOTAGE
	$(BIN)/python -m tests.accuracy

sample: $(VENV)/dev ## Rewrite the bundle that --compile runs, after changing a detector's arrays
	$(BIN)/python -m tests.sample_bundle

soak: $(VENV)/dev ## Run one long check of tests/soak, as in: make soak NAME=install
	$(if $(NAME),,$(error give NAME, one of: $(SOAKS)))
	$(BIN)/python -m tests.soak.$(NAME) $(ARGS)

clean: ## Remove .venv and the tools' caches
	rm -rf $(VENV) build .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("edgewatch needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/workstation: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[workstation]'
	@touch $@

$(VENV)/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[workstation,dev]'
	@touch $@ $(VENV)/workstation
