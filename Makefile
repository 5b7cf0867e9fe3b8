PYTHON ?= python3
BIN := .venv/bin
# PyPI's Linux torch brings gigabytes of CUDA. `make run TORCH_INDEX=` takes that build all the same.
TORCH_INDEX ?= $(if $(filter Linux,$(shell uname -s)),https://download.pytorch.org/whl/cpu)
TORCH := $(shell grep -o '^torch==[0-9.]*' requirements.txt)
PIP := $(BIN)/pip install --no-compile
# uv installs in a fraction of pip's time, but does not read pip's settings, so pip stays as the fallback.
install = ($(PIP) -q "uv>=0.11" && $(BIN)/uv pip install --system-certs --python $(BIN)/python -r $(1)) || $(PIP) -r $(1)

.PHONY: run test lint dev example

run: .venv/installed
	$(BIN)/mm app

# Without reordering, the slow browser files start early, and the quick files even out the end.
# The tests' tiny models and texts gain nothing from threads, which would compete with the other process.
test: dev
	OMP_NUM_THREADS=1 RAYON_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: .venv/installed-dev

# What is computed from the built-in corpora and committed.
example: .venv/installed
	$(BIN)/mm train 1024 mmkit/tokenizer/sample-1024
	$(BIN)/python -c "import mmkit; from mmkit.tokenizer.load import OURS_HASHES; OURS_HASHES.write_bytes(mmkit.train(1024).trained_on.to_bytes())"
	$(BIN)/python -m mmkit.size.study
	$(BIN)/python -m mmkit.size.open_korean_curve
	MMKIT_HOME=.venv/empty $(BIN)/mm lab --borrowed minimind --no-lesson --out artifacts/example

# Where an exact version has no build, as on a newer Python, the ranges in pyproject.toml are
# used. torch is then installed only if it has a build, since the app opens without it.
.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	-$(if $(TORCH_INDEX),$(PIP) --no-deps --retries 1 --index-url $(TORCH_INDEX) $(TORCH) ||) $(PIP) --no-deps $(TORCH)
	$(call install,requirements.txt) || ($(PIP) --prefer-binary -e ".[adapt]" && ($(PIP) torch || true))
	touch $@

# Without any Chromium the browser tests are skipped, so a failed download is no reason to stop.
.venv/installed-dev: .venv/installed requirements-dev.txt
	$(call install,requirements-dev.txt)
	-command -v chromium-headless-shell || command -v chromium || command -v chromium-browser || command -v google-chrome || $(BIN)/playwright install chromium
	touch $@
