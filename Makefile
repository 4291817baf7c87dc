PYTHON ?= $(firstword $(shell command -v python3.11) python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Compiling every installed file takes minutes, and few are ever imported. So only those that start-up needs are.
unexport PYTHONDONTWRITEBYTECODE
WARM := $(BIN)/python -c 'import camer.memory.base.offline as o; o.keep_offline(); import camer.agent.cli.chat.state, litellm'
# Tests of one xdist_group run in one worker, so that what they share is loaded once.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

.PHONY: chat test test-all lint format

chat: .venv/installed
	@$(BIN)/camer chat $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m 'not heavy' $(ARGS)

test-all: .venv/installed-dev
	$(PYTEST) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/pyright

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("camer needs Python 3.11 or later, and this is " + sys.version.split()[0] + ". Name another: make chat PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing camer in .venv. The first time, this takes a few minutes." >&2
	@$(INSTALL) .
	@$(WARM)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@$(WARM)
	@touch $@ .venv/installed
