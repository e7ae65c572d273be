BIN := $(CURDIR)/.venv/bin
# The lab needs root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI) env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests
# Lab tests mostly wait, so several labs share the processors.
LABS ?= 4

export PATH := $(BIN):$(PATH)

.PHONY: venv check lint unit test lab-test demo bench docs

venv:
	@scripts/make-venv

check: lint unit

test: check lab-test

lint: venv
	ruff check
	ruff format --check
	mypy -p ansible_collections.clusterdns.coredns.plugins -p lab -p bench -p manual
	ansible-lint --offline

unit: venv
	pytest -q -m "not lab" tests/unit tests/bench tests/lab/tests/unit

lab-test: venv
	$(AS_ROOT) $(BIN)/pytest -p no:cacheprovider -v --durations=10 -n $(LABS) --dist loadfile --no-loadscope-reorder \
		-m "not alone" tests/integration tests/lab/tests tests/unit/test_real_coredns.py tests/unit/test_alert_rules.py \
		--ignore tests/lab/tests/unit
	$(AS_ROOT) $(BIN)/pytest -p no:cacheprovider -v -m alone tests/integration

demo: venv
	$(AS_ROOT) $(BIN)/python -m bench.demo

bench: venv
	$(AS_ROOT) $(BIN)/python -m bench

docs: venv
	PYTHONPATH=tests python -m manual
