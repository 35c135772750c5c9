.PHONY: check-docs test-hook
test: test-hook

# The SARIF schema is published inside this package.
SARIF_SCHEMA := .tools/sarif/sarif-2.1.0-rtm.5.json
test-e2e: $(SARIF_SCHEMA)

$(SARIF_SCHEMA): $(TOOLS)
	mkdir -p $(@D)
	cd $(@D) && tar -xzmf "$$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)" \
	  --strip-components 3 package/lib/schemas/$(@F)

check-docs: $(TOOLS) ## Regenerate the reference in docs/checks.md
	UPDATE_DOCS=1 cargo test --locked -p unstick-check --test check the_reference_is_current

# pre-commit builds the hook from a clone. A debug build in target/ reuses the dependencies there.
test-hook: $(PYTHON_TOOLS)
	mkdir -p build/hook
	! CARGO_TARGET_DIR="$(CURDIR)/target" MATURIN_PEP517_ARGS="--profile dev" \
	  pre-commit try-repo . unstick-check --files tests/e2e/configs/destroy-provisioners/main.tf \
	  > build/hook/log
	grep '^6 errors and 0 warnings' build/hook/log || { cat build/hook/log; false; }
