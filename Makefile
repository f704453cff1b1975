PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000
FUZZ_SECONDS ?= 600
PYTEST := $(BIN)/pytest -q
# More processes than cores, since many tests wait for a worker.
WORKERS := -n 4 --dist worksteal
QUICK_ON_POSTGRES := (not slow and (postgresql_only or race))
SIDE_BY_SIDE = $(MAKE) --no-print-directory --keep-going --jobs=2
# Tests start Python many times, and each would compile Telecast again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo run test test-slow lint drill fuzz bench pictures translations
.PHONY: quick-sqlite quick-postgres slow-sqlite slow-postgres

demo: .venv/.installed
	@exec $(BIN)/python manage.py demo --port $(PORT)

run: .venv/.installed
	@exec $(BIN)/python manage.py up --port $(PORT)

# Between them, these two run each test on every database that it concerns.
test: .venv/.installed-dev
	@$(SIDE_BY_SIDE) quick-sqlite quick-postgres

test-slow: .venv/.installed-dev
	@$(SIDE_BY_SIDE) slow-sqlite slow-postgres

quick-sqlite:
	TEST_BACKEND=sqlite $(PYTEST) $(WORKERS) -m "not postgresql_only and not slow"

quick-postgres:
	TEST_BACKEND=postgres $(PYTEST) -m "not any_database and $(QUICK_ON_POSTGRES)"

slow-sqlite:
	TEST_BACKEND=sqlite $(PYTEST) $(WORKERS) -m "not postgresql_only and slow"

slow-postgres:
	TEST_BACKEND=postgres $(PYTEST) $(WORKERS) -m "not any_database and not $(QUICK_ON_POSTGRES)"

lint: export TELECAST_HOME := .venv/lint-home
lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python manage.py makemigrations --check --dry-run

drill: .venv/.installed-dev
	$(BIN)/python -m tests.drills $(CASES)

fuzz: export TELECAST_HOME := .venv/lint-home
fuzz: export DJANGO_SETTINGS_MODULE := config.settings
fuzz: .venv/.installed-dev
	$(BIN)/python -m tests.fuzz $(FUZZ_SECONDS) $(FUZZ_SEED)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(CASES)

pictures: .venv/.installed-dev
	$(BIN)/python -m tests.pictures $(CASES)

# Needs gettext. The compiled files are committed, so that nothing else does.
translations: export TELECAST_HOME := .venv/lint-home
translations: .venv/.installed
	$(BIN)/python manage.py makemessages -l zh_Hans -l ru --no-location --no-wrap --no-obsolete \
		-i tests -i benchmarks -i data
	$(BIN)/python -m config.bot_catalogues
	$(BIN)/python manage.py compilemessages -i .venv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	@touch $@

.venv/.installed-dev: requirements-dev.txt requirements-models.txt .venv/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r requirements-models.txt
	@touch $@
