BIN := $(CURDIR)/.venv/bin
# The lab needs root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,FAULTS,LAB_COREDNS,SEED,THOROUGH) env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests
# Lab tests mostly wait, so several labs share the processors.
LABS ?= 4
PYTHON_VERSION = $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())')
NEWEST_PYTEST := PATH="$(CURDIR)/.venv-newest/bin:$$PATH" pytest -q -n 2 -m "not lab"
CLIENT_TESTS := $(addprefix tests/unit/plugins/module_utils/_kube/,test_api.py test_connecting.py)
# Where the plugins meet Ansible and the libraries, so that the release of those, or of Python, can matter.
EDGE_TESTS := tests/unit/roles $(addprefix tests/unit/plugins/,action plugin_utils modules module_utils/_settings) $(CLIENT_TESTS)

export PATH := $(BIN):$(PATH)

.PHONY: venv venv-oldest venv-newest check lint unit unit-oldest unit-newest unit-newest-full sanity sanity-full test lab-test demo bench docs golden

venv:
	@scripts/make-venv

venv-oldest: venv
	@scripts/make-venv oldest

venv-newest: venv
	@scripts/make-venv newest

check: lint unit

test: check unit-oldest unit-newest sanity lab-test

lint: venv
	ruff check
	ruff format --check
	mypy -p ansible_collections.clusterdns.coredns.plugins -p lab -p bench -p manual
	PYTHONPATH=collections lint-imports --no-cache --no-logo
	@# With its own home, or an installed copy of the collection would come before the checkout.
	ANSIBLE_HOME=$(CURDIR)/.ansible ANSIBLE_COLLECTIONS_PATH=$(CURDIR)/collections ansible-lint --offline

unit: venv
	pytest -q -n 2 -m "not lab" tests/unit tests/bench tests/lab/tests/unit

# The tests of the real Kubernetes client. This environment lacks what conftest.py imports.
unit-oldest: venv-oldest
	.venv-oldest/bin/pytest -q --noconftest $(CLIENT_TESTS)

unit-newest: venv-newest
	$(NEWEST_PYTEST) $(EDGE_TESTS)

unit-newest-full: venv-newest
	$(NEWEST_PYTEST) tests/unit

# Leaves out the slow tests whose ground ruff, mypy, ansible-lint and validate-modules cover.
sanity: venv
	scripts/sanity --python $(PYTHON_VERSION) $(addprefix --skip-test ,ansible-doc pep8 pylint yamllint)

# Every test, and those that depend on the Python version with each one from 3.9 that is on PATH.
sanity-full: venv
	scripts/sanity

lab-test: venv-oldest venv-newest
	$(AS_ROOT) $(BIN)/pytest -p no:cacheprovider -v --in-turns --durations=10 -n $(LABS) --dist loadfile --no-loadscope-reorder \
		-m "not alone" tests/integration tests/lab/tests tests/unit/test_real_*.py tests/unit/test_alert_rules.py \
		--ignore tests/lab/tests/unit
	$(AS_ROOT) $(BIN)/pytest -p no:cacheprovider -v --in-turns -m alone tests/integration

demo: venv
	$(AS_ROOT) $(BIN)/python -m bench.demo

bench: venv
	$(AS_ROOT) $(BIN)/python -m bench

docs: venv
	PYTHONPATH=collections:tests python -m manual

golden: venv
	RENEW_GOLDEN=1 pytest -q tests/unit -k test_the_rendered_manifest
