.PHONY: js js-wasm js-installed page lint-js test-js test-browser dist-js
lint: lint-js
test: test-js
dist: dist-js

JS := bindings/js
JS_BIN := $(JS)/node_modules/.bin
JS_TOOLS := $(JS)/node_modules/.package-lock.json
JS_WASM := $(JS)/generated/unstick_bg.wasm
# `make js WASM_PROFILE=dev` builds in seconds, but is several times the size.
WASM_PROFILE ?= wasm
RAW_WASM := target/wasm32-unknown-unknown/$(WASM_PROFILE:dev=debug)/unstick_js.wasm
RUNTIMES := $(CURDIR)/.tools/js-runtimes
OLDEST_NODE := $(CURDIR)/.tools/node20
BINDGEN_VERSION := $(shell sed -n 's/^wasm-bindgen = "=\(.*\)"/\1/p' $(JS)/Cargo.toml)
BINDGEN := .tools/cargo/.wasm-bindgen-$(BINDGEN_VERSION)

# It runs for a second, so an unoptimised build is much the quickest overall.
$(BINDGEN): | $(TOOLS)
	CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 cargo install --quiet --locked --debug \
	  --root .tools/cargo --bin wasm-bindgen wasm-bindgen-cli@$(BINDGEN_VERSION)
	touch "$@"

$(JS_TOOLS): $(JS)/package-lock.json | $(TOOLS)
	cd $(JS) && npm ci --no-audit --no-fund

# Apart from the other tools, since Bun and Node need different versions of ICU.
$(RUNTIMES)/.ready: | $(TOOLS)
	rm -rf "$(RUNTIMES)"
	"$(CONDA)" create --yes --quiet --prefix "$(RUNTIMES)" --override-channels -c conda-forge \
	  deno=2.8.0 bun=1.3.11
	touch "$@"

$(OLDEST_NODE)/.ready: | $(TOOLS)
	rm -rf "$(OLDEST_NODE)"
	"$(CONDA)" create --yes --quiet --prefix "$(OLDEST_NODE)" --override-channels -c conda-forge \
	  nodejs=20
	touch "$@"

js-wasm: $(TOOLS)
	cargo build --locked --package unstick-js --target wasm32-unknown-unknown \
	  --profile $(WASM_PROFILE)
	mkdir -p $(JS)/generated
	cmp -s $(RAW_WASM) $(JS)/generated/raw.wasm || cp $(RAW_WASM) $(JS)/generated/raw.wasm

$(JS)/generated/raw.wasm: js-wasm ;

$(JS_WASM): $(JS)/generated/raw.wasm $(BINDGEN)
	wasm-bindgen --target no-modules --out-dir $(@D) --out-name unstick $< \
	  $(if $(filter wasm,$(WASM_PROFILE)),--remove-name-section)

js: $(JS_WASM) $(JS_TOOLS) ## Build the npm package in bindings/js
	node $(JS)/build.js
	$(JS_BIN)/tsc --project $(JS)

lint-js: page
	$(JS_BIN)/biome ci --error-on-warnings

# The tests run in build/js, on the tarball as a user installs it. Their tools are one folder up.
js-installed: js
	rm -rf build/js build/node_modules
	mkdir -p build/js
	ln -s ../$(JS)/node_modules build/node_modules
	cp -R $(JS)/test build/js/
	echo '{ "private": true, "type": "module" }' > build/js/package.json
	cd build/js && npm install --silent --offline --no-audit --no-fund "./$$(npm pack --silent ../../$(JS))"

page: js-installed ## Build the page that explains a log or checks a plan, in build/page
	cp -R examples/browser build/js/
	$(JS_BIN)/tsc --project build/js/browser
	$(JS_BIN)/esbuild build/js/browser/page.ts --bundle --minify --log-level=warning --outdir=build/page
	cp examples/browser/{index.html,style.css} build/page/

test-browser: page ## Test the npm package and the page in Chromium, from PATH or $CHROME
	cd build/js && node --test --test-reporter=spec test/browser/chromium.js

test-js: js-installed $(RUNTIMES)/.ready $(OLDEST_NODE)/.ready
	cd build/js && node --test --test-concurrency=2 --test-reporter=spec 'test/**/*.test.js'

dist-js: js
	mkdir -p dist
	npm pack --silent --pack-destination dist ./$(JS)
