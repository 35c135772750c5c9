.PHONY: cli release-cli lint-rust test-rust dist-cli
lint: lint-rust
test: test-rust
dist: dist-cli

# What is handed to others names no directory of the machine that built it.
REMAP := --remap-path-prefix=$(or $(CARGO_HOME),$(HOME)/.cargo)=cargo\0037--remap-path-prefix=$(CURDIR)=.
REMAP := $(REMAP)\0037--remap-path-prefix=$(or $(realpath $(ENV)),$(ENV))=tools
dist-cli dist-python js-wasm: export CARGO_ENCODED_RUSTFLAGS := $(shell printf %b '$(REMAP)')

cli: $(TOOLS)
	cargo build --locked

release-cli: $(TOOLS)
	cargo build --locked --release

lint-rust: $(TOOLS)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

test-rust: $(TOOLS)
	cargo test --locked

dist-cli: release-cli
	mkdir -p dist
	cp target/release/unstick dist/
