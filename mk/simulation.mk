WORLDS ?= 1000000

.PHONY: simulate simulate-applies simulate-operations test-simulation
test: test-simulation

test-simulation: $(TOOLS)
	cargo test --locked --package unstick-simulation --package unstick-apply-simulation

simulate: simulate-applies simulate-operations ## Run both simulations through a million seeds

simulate-applies: $(TOOLS)
	cargo run --locked --release --package unstick-apply-simulation -- $(WORLDS)

simulate-operations: $(TOOLS)
	cargo run --locked --release --package unstick-simulation -- $(WORLDS)
