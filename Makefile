PYTHON ?= python3
BIN = .venv/bin
# Without cached bytecode, each process that a test starts would compile the kit again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test sweep lint docs

demo: .venv/.installed
	$(BIN)/agentconformance demo

test: .venv/.installed
	$(BIN)/pytest -n auto --dist worksteal

sweep: .venv/.installed
	$(BIN)/pytest -n auto --dist worksteal --sweep -m sweep

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.installed
	$(BIN)/agentconformance rules --markdown > docs/rules.md
	$(BIN)/python -m tests.docs.verdicts_page > docs/verdicts.md
	$(BIN)/python -m tests.docs.played

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	touch $@
