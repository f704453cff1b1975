PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000
FUZZ_SECONDS ?= 600
MARKED := not slow
PYTEST := $(BIN)/pytest -q --dist worksteal
# Tests start Python many times, and each would compile Telecast again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo run test test-slow test-sqlite test-postgres lint drill fuzz bench pictures translations

demo: .venv/.installed
	@exec $(BIN)/python manage.py demo --port $(PORT)

run: .venv/.installed
	@exec $(BIN)/python manage.py up --port $(PORT)

test-slow: MARKED := slow
test test-slow: .venv/.installed-dev
	@$(MAKE) --no-print-directory --keep-going --jobs=2 test-sqlite test-postgres MARKED="$(MARKED)"

# More processes than cores, since many tests wait for a worker.
test-sqlite: .venv/.installed-dev
	TEST_BACKEND=sqlite $(PYTEST) -n 3 -m "$(MARKED) and not postgresql_only"

test-postgres: .venv/.installed-dev
	TEST_BACKEND=postgres $(PYTEST) -n 3 -m "$(MARKED) and not any_database"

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
