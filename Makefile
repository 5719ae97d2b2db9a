PYTHON ?= python3
SCALE ?= 1
MINUTES ?= 10
LOADS ?=
CONTROLLER ?=
CONFIG ?= {}
TESTS ?=
SEED ?= $(shell date +%s)
BIN := .venv/bin
READY := .venv/installed

.PHONY: browser demo image node test sweep lint bench loads generate

demo: $(READY) ## Watch Jobs queue, shrink and grow on a local control plane
	$(BIN)/tidegate demo

test: lint browser ## Every check and every test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

sweep: $(READY) ## Play fresh seeds through the property tests, for MINUTES or until one fails
	@end=$$(($$(date +%s) + 60 * $(MINUTES))); seed=$(SEED); while [ $$(date +%s) -lt $$end ]; do \
		export TIDEGATE_SEEDS=$$seed-$$((seed + 199)); echo TIDEGATE_SEEDS=$$TIDEGATE_SEEDS; \
		$(BIN)/pytest --quiet --exitfirst --numprocesses 2 tests/properties || exit; seed=$$((seed + 200)); \
	done

browser: $(READY) ## Get a Chromium for the tests of the web page, unless there is one: Debian's as root, else Playwright's
	$(BIN)/python -m tests.web.browser || { [ "$$(id -u)" = 0 ] && apt-get -qq update && apt-get -qq install chromium; } \
		|| $(BIN)/playwright install chromium

lint: $(READY) ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

loads: browser ## Put LOADS, by default all, on a CONTROLLER, by default Tidegate, beside a local API server
	PYTHONPATH=hack $(BIN)/python -m benchmarks.cluster $(LOADS) --scale $(SCALE) --controller '$(CONTROLLER)' --config '$(CONFIG)'

bench: loads ## Run those loads, then time the scheduler alone and the controller's core
	PYTHONPATH=hack $(BIN)/python -m benchmarks.core --scale $(SCALE)
	PYTHONPATH=hack $(BIN)/python -m benchmarks.contested
	PYTHONPATH=hack $(BIN)/python -m benchmarks.state --scale $(SCALE)
	for nodes in 500 5000; do PYTHONPATH=hack $(BIN)/python -m benchmarks.nodes --nodes $$nodes; done

node: $(READY) ## Test the chart and the examples on a real kubelet, with TESTS as flags of pytest; needs root and cgroup v1
	$(BIN)/python -m tests.node $(TESTS)

image: $(READY) ## Where `make node` cannot run: build the Dockerfile and run it as the chart would; needs root and netavark
	$(BIN)/python -m tests.image

generate: $(READY) ## Rewrite the list of Kubernetes' field names, and the parts of the chart that come from the source
	$(BIN)/python hack/generate_field_names.py
	$(BIN)/python hack/generate_chart.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
