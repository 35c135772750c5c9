.PHONY: lint-e2e test-e2e test-kills
lint: lint-e2e
test: test-e2e

lint-e2e: $(PYTHON_TOOLS)
	ruff format --check tests/clouds tests/e2e
	ruff check tests/clouds tests/e2e
	tofu fmt -check -recursive tests/e2e/configs

# These tests spend much of their time waiting, so two cores can keep four workers going.
test-e2e: cli $(PYTHON_TOOLS) ## Run real engines and providers against the simulated clouds
	pytest -n 4 --dist worksteal tests/e2e

test-kills: cli $(PYTHON_TOOLS) ## Kill unstick and the plain engine at the same 100 random points
	PYTHONPATH=tests python -m e2e.kills 100
