PYTHON ?= python3
SCALE ?= 1
BIN := .venv/bin
READY := .venv/installed

.PHONY: demo test lint bench generate

demo: $(READY) ## Watch Jobs queue, shrink and grow on a local control plane
	$(BIN)/tidegate demo

test: lint ## Every check and every test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(READY) ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) ## Time the scheduler alone, then the controller on a local API server
	PYTHONPATH=hack $(BIN)/python -m benchmarks.core --scale $(SCALE)
	PYTHONPATH=hack $(BIN)/python -m benchmarks.cluster --scale $(SCALE)

generate: $(READY) ## Rewrite the parts of the chart that come from the Python source
	$(BIN)/python hack/generate_chart.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
