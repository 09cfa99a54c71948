# The pins have wheels for these. PYTHON is python3 if that is one of them, or else the first that is installed.
PYTHONS := 3.14 3.13 3.12 3.11
IS_NAMED := import sys; sys.exit("%d.%d" % sys.version_info[:2] not in "$(PYTHONS)".split())
PYTHON ?= $(shell for name in python3 $(addprefix python,$(PYTHONS)); do $$name -c '$(IS_NAMED)' 2>/dev/null && echo $$name && exit; done; echo python3)
VENV ?= .venv
GAME ?= connect4
MINUTES ?= 2
# One more than the cores, since many tests wait for a process or for another test's compile.
JOBS ?= $(shell $(PYTHON) -c 'import os; print(min(4, os.cpu_count() + 1))')
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: help train serve test quick lint bench check-install check-oldest check-platforms check-pythons

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

train: $(VENV)/.base ## Train GAME for MINUTES, then print the evaluation table; ARGS adds flags
	@$(BIN)/plyground train $(GAME) --minutes $(MINUTES) --evaluate $(ARGS)

serve: $(VENV)/.extra-web ## Play in the browser, against any bot or any run in runs/
	@$(BIN)/plyground serve runs $(ARGS)

# Each small run makes and frees tables of many megabytes. With this, glibc keeps that memory for the next one.
test: export GLIBC_TUNABLES = glibc.malloc.mmap_threshold=1073741824:glibc.malloc.trim_threshold=1073741824:glibc.malloc.hugetlb=1
test: $(VENV)/.extra-test $(VENV)/.kaggle ## Run the tests
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadgroup $(ARGS)

quick: $(VENV)/.extra-test $(VENV)/.kaggle ## Run the quick tests only
	@$(MAKE) --no-print-directory test ARGS="-m 'not slow' $(ARGS)"

# mypy needs a folder named after the package, and the checkout may have any name.
lint: $(VENV)/.extra-lint ## Run ruff on all code, and mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && ln -s "$(CURDIR)" "$$folder/plyground" && cd "$$folder" && \
	"$(abspath $(BIN))/mypy" --config-file plyground/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" -p plyground

bench: $(VENV)/.extra-bench ## Run the benchmarks, or those in ONLY; DATA is the folder of public test sets
	$(BIN)/python benchmarks/run.py $(ONLY) $(if $(DATA),--data $(DATA))

check-install: $(VENV)/.extra-test ## Install from a wheel and from git in clean environments, and use each
	$(BIN)/python tests/check_install.py

# The oldest torch comes with gigabytes of CUDA libraries. WITHOUT=torch leaves it out, and checks what works without it.
OLDEST := $(VENV)-oldest$(addprefix -without-,$(WITHOUT))
check-oldest: $(OLDEST)/.ready ## Use the package with the oldest version of each dependency that pyproject.toml allows
	NUMBA_CACHE_DIR=$(OLDEST)/cache $(OLDEST)/bin/python tests/check_oldest.py

check-platforms: $(VENV)/.extra-platforms ## Test Windows under Wine, and Arm under qemu; ONLY names some of the steps
	$(BIN)/python tests/platforms/check.py $(ONLY)

check-pythons: ## Run the quick tests, and all tests of users' rules, on the oldest and the newest Python
	for version in $(lastword $(PYTHONS)) $(firstword $(PYTHONS)); do \
		$(MAKE) --no-print-directory test PYTHON=python$$version VENV=$(VENV)-$$version ARGS="-m 'not slow or own_rules' $(ARGS)" || exit; \
	done

$(OLDEST)/.ready: pyproject.toml tests/oldest_versions.py
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $$($(PYTHON) tests/oldest_versions.py $(WITHOUT))
	ln -sfn "$(CURDIR)" "$$($(@D)/bin/python -c 'import site; print(site.getsitepackages()[0])')/plyground"
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c '$(IS_NAMED)' || { echo "make needs Python $(lastword $(PYTHONS)) to $(firstword $(PYTHONS)): install one, or name it as in make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV). This takes a minute or two, once."
	$(PIP) --editable .
	@touch $@

# Its ConnectX referee needs only what the test extra has; its other games pin gigabytes of packages.
$(VENV)/.kaggle: constraints.txt | $(VENV)/.extra-test
	$(PIP) --no-deps kaggle-environments
	@touch $@

$(VENV)/.extra-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV), with the $* extra."
	$(PIP) --editable ".[$*]"
	@touch $@ $(VENV)/.base

# CI needs both extras, and one call of pip is quicker than two.
$(VENV)/.ci: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[lint,test]"
	@touch $@ $(VENV)/.base $(VENV)/.extra-lint $(VENV)/.extra-test
