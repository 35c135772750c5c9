.PHONY: sweep lint-sweep test-sweep
lint: lint-sweep
test: test-sweep

SWEEP := PYTHONPATH=tests python -m sweep
# The percentage of the sample that must be healed.
SWEEP_FLOOR ?= 60
SWEEP_NEEDS := $(if $(UNSTICK_BIN),,cli) $(PYTHON_TOOLS)

sweep: $(SWEEP_NEEDS) ## Fail each request of each resource type in turn: [ARGS="--plain"]
	@$(SWEEP) $(ARGS)

test-sweep: $(SWEEP_NEEDS)
	$(SWEEP) --sample 1 --floor $(SWEEP_FLOOR)

lint-sweep: $(PYTHON_TOOLS)
	MYPYPATH=tests mypy --explicit-package-bases tests/sweep
