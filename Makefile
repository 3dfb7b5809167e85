PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

CORE := $(addprefix tests/,parsers ingest analysis topology files stored)

.PHONY: help demo test test-core faults bench lint generate

help:
	@echo 'make demo   Kafka, a worker and sample JVMs, in a live table. Options: ARGS="--port 19092"'
	@echo 'make test   All tests, against a real broker. Some of them: ARGS=tests/local'
	@echo 'make test-core  Those of the core, which need no broker'
	@echo 'make bench  The benchmarks, in about two hours'
	@echo 'make faults The long run of the fault harness'
	@echo 'make lint   Style, types and layers'
	@echo 'make generate  The Avro schemas, reference tables and dashboards, from the code'

# With exec, no shell stands between make's signals and the command.
demo: $(INSTALLED)
	@exec $(BIN)/gcstream up --demo $(ARGS)

test: $(INSTALLED)
	@exec $(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

test-core: $(INSTALLED)
	@exec $(BIN)/pytest --numprocesses 2 --dist worksteal $(CORE) $(ARGS)

bench: $(INSTALLED)
	@for name in files backlog flood fleet scale history recordings tuning; do MALLOC_ARENA_MAX=1 $(BIN)/python -um benchmarks.$$name || exit; done

faults: $(INSTALLED)
	@exec $(BIN)/pytest tests/faults -m long -rP --show-capture=stdout $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(INSTALLED)
	$(BIN)/python docs/generate.py
	$(BIN)/python -m deploy.grafana.generate

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo 'Installing gcstream and its dependencies into .venv' >&2
	@$(BIN)/pip install --disable-pip-version-check --constraint constraints.txt --editable '.[dev]' >&2
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || { \
		echo 'The pinned packages need Python 3.11 to 3.14, and $(PYTHON) is missing or is another.' \
			'Install one, and name it: make $(MAKECMDGOALS) PYTHON=python3.12' >&2; exit 2; }
	@echo 'Creating .venv' >&2
	@$(PYTHON) -m venv .venv || { \
		echo 'Could not create .venv. On Debian and Ubuntu: apt install python3-venv' >&2; exit 2; }
