PYTHON ?= $(firstword $(shell for minor in 11 12 13 14; do python3.$$minor -c '' 2>/dev/null && echo python3.$$minor && break; done; true) python3)
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE
# Tests of one xdist_group run in one worker, so that what they share is loaded once.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

.PHONY: chat test test-all lint format

chat: .venv/installed
	@$(BIN)/camer chat --no-project $(ARGS)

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
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("camer needs Python 3.11 to 3.14, and this is " + sys.version.split()[0] + ". Name another: make chat PYTHON=python3.12")'
	@$(PYTHON) -m venv --without-pip .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@$(BIN)/python -I agent/install.py
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@$(BIN)/python -I agent/install.py dev
	@touch $@ .venv/installed
