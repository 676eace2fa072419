PYTHON ?= python3
CORES ?= all
CONFIG ?=
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint test-workflow test-slurm test-slow test-example test-page test-gpu docs site accept

run: $(INSTALLED)
	@$(BIN)/genbounds run $(if $(CONFIG),"$(CONFIG)") --cores $(CORES)

test: lint
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/mypy
	$(BIN)/lint-imports

test-workflow: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m 'workflow and not slow'

test-slurm: $(INSTALLED)
	$(BIN)/pytest -m slurm tests/pipeline/test_slurm.py

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

test-example: $(INSTALLED)
	$(BIN)/pytest -m example

test-page: site
	$(BIN)/pytest -m page

test-gpu:
	$(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON)) tests/gpu/run.py

docs: $(INSTALLED)
	$(BIN)/python -m genbounds.pipeline.config.reference

site: $(INSTALLED)
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . site
	@echo 'The manual is at site/index.html.'

accept: $(INSTALLED)
	$(BIN)/python tools/accept.py $(if $(AGAINST),--against "$(AGAINST)") $(foreach stage,$(REVISE),--revise $(stage)) \
		$(foreach stage,$(ROUNDED),--rounded $(stage)) $(foreach stage,$(IMPROVED),--improved $(stage))

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "genbounds needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
