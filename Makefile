# A system's own build is optimized, and runs about a fifth faster than one compiled by default.
FIT := import ensurepip, sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell /usr/bin/python3 -c '$(FIT)' 2>/dev/null && echo /usr/bin/python3 || echo python3)
BIN := .venv/bin
CATALOGUES := $(wildcard gateway/locale/*/LC_MESSAGES/*.po)
# Tests start many processes, which would each compile the source again without its bytecode.
PYTEST := OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest \
	--numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

.PHONY: install demo test test-all test-postgresql lint weaken bench chaos fuzz messages lock

install: .venv/installed

.venv/locked: requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Shuzha needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	touch $@

# Building the package also compiles the translations. Pip makes no bytecode for an editable one.
.venv/installed: .venv/locked pyproject.toml $(CATALOGUES)
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q gateway accounts release
	touch $@

demo: install
	exec $(BIN)/shuzha demo $(ARGS)

test: install
	$(PYTEST) -m "not slow" -p room_coverage $(ARGS)

test-all: install
	$(PYTEST) $(ARGS)

# Give it a DATABASE_URL. A test that would skip fails, as several do on any other database.
test-postgresql: install
	$(PYTEST) -m "(race or postgresql) and not sqlite" --no-skips $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

weaken: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.audits.weaken $(ARGS)

bench: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.benchmarks $(ARGS)

chaos: install
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m tests.chaos $(ARGS)

# Give it a DATABASE_URL: PostgreSQL is the stricter.
fuzz: install
	OPENBLAS_NUM_THREADS=1 FUZZ=$(or $(FUZZ),20) $(BIN)/pytest tests/fuzzing --capture=no $(ARGS)

messages: install
	$(BIN)/python -m tests.catalogue

# Needs uv. The lock holds for every platform and supported Python.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock
