PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: demo test lint

demo: $(READY) ## Watch Jobs queue, shrink and grow on a local control plane
	$(BIN)/tidegate demo

test: lint ## Every check and every test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(READY) ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
