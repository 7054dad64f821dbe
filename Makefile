PYTHON ?= python3.14
EXTRAS ?=
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1
BIN := .venv/bin
CHECK_VERSION := import sys; sys.version_info[:2] == (3, 14) or sys.exit( \
	"emofuse needs Python 3.14, not %d.%d. Name it: make PYTHON=PATH" % sys.version_info[:2])

.PHONY: repro setup test test-all lint bench

repro: setup .git
	$(BIN)/dvc repro

setup: .venv/.installed
ifneq ($(EXTRAS),)
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[$(EXTRAS)]"
endif

.venv/.installed: requirements.txt pyproject.toml
	@test -x $(BIN)/pip || { $(PYTHON) -c '$(CHECK_VERSION)' && $(PYTHON) -m venv .venv; }
	@echo "Installing the pinned libraries into .venv, which takes a few minutes."
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# A source ZIP has no repository, and DVC needs one.
.git:
	git -c init.defaultBranch=main init --quiet
	git add --all
	git -c user.name=emofuse -c user.email=emofuse@localhost commit --quiet --message "Start from the emofuse source"

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow"

test-all: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# CORPUS is a folder in the manifest layout with video and text. ARGS=--help lists the options.
bench: setup
	$(BIN)/python benchmarks/speed.py $(or $(CORPUS),../shared/data/composite --texts ../shared/data/bemoc) $(ARGS)
