PYTHON ?= python3
DATA ?= data

BIN := .venv/bin
FIGHTCAM := $(BIN)/fightcam
CCTV := "$(DATA)" --set surveillance --set vioperu --set ut-interaction --set calm --set lively \
	--set scuffles --set cctv-actions --set shops --set street \
	--set rlvs --verifier-only rlvs --weight rlvs 0.3 --weight ut-interaction 0.25 \
	--ordinary calm --ordinary lively --ordinary shops --ordinary street
BUILD_INPUTS := pyproject.toml setup.py $(wildcard native/*.[ch] native/*.py native/simd/*.h)

.PHONY: demo test lint setup model evaluate evaluate-hockey robustness bench bench-appliance neon-cycles config-docs lock wheel image check-arm64

demo: .venv/installed
	@$(BIN)/python scripts/demo.py $(if $(value VIDEO),--video "$$VIDEO_PATH") $(if $(STAY),--stay)

test: .venv/installed-dev
	scripts/install/test-tools.sh
	$(FIGHTCAM) fetch
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed-dev

model: .venv/installed-dev
	$(FIGHTCAM) train $(CCTV) --output models/fight.tflite
	$(BIN)/python scripts/models/ordinary.py "$(DATA)" models/ordinary.npz
	$(BIN)/python scripts/models/upright.py "$(DATA)" models/upright.npz

evaluate: .venv/installed-dev
	$(FIGHTCAM) evaluate $(CCTV) --report reports/fight

evaluate-hockey: .venv/installed-dev
	for features in paper tiles; do for classifier in svm adaboost; do \
		echo "$$features, $$classifier"; \
		$(FIGHTCAM) evaluate "$(DATA)" --set hockey --paper-protocol \
			--features $$features --classifier $$classifier --report reports/hockey-$$features-$$classifier || exit; \
	done; done

# Uses the held-out models that `make evaluate` leaves in reports/fight.
robustness: .venv/installed-dev
	$(BIN)/python -m scripts.bench.robustness "$(DATA)" reports/fight
	$(BIN)/python -m scripts.bench.learning "$(DATA)" reports/fight
	$(BIN)/python -m scripts.bench.budget "$(DATA)" reports/fight

bench: .venv/installed-dev
	$(BIN)/python -m scripts.bench.kernels --data "$(DATA)"
	$(BIN)/python -m scripts.bench.scan --data "$(DATA)"
	$(BIN)/python -m scripts.bench.skipping --data "$(DATA)"
	$(BIN)/python -m scripts.bench.verifier

bench-appliance: .venv/installed-dev
	$(BIN)/python -m scripts.bench.whole --data "$(DATA)"
	$(BIN)/python -m scripts.bench.waking --data "$(DATA)"
	$(BIN)/python -m scripts.bench.latency
	$(BIN)/python -m scripts.bench.faults
	$(BIN)/python -m scripts.bench.viewers
	$(BIN)/python -m scripts.bench.cameras --data "$(DATA)"
	$(BIN)/python -m scripts.bench.events
	$(BIN)/python -m scripts.bench.site
	$(BIN)/python -m scripts.bench.memory

neon-cycles: .venv/installed-dev
	$(BIN)/python -m scripts.bench.neon_cycles

config-docs: .venv/installed
	$(BIN)/python -m fightcam.config.reference docs

# What the installer installs. NumPy is that of Raspberry Pi OS, and setuptools builds the kernels.
# LiteRT needs backports-strenum, whose later releases pip refuses on Python 3.11.
lock: .venv/installed-dev
	printf 'numpy==2.2.4\nsetuptools>=77\nbackports-strenum<1.3\n' | \
		$(BIN)/uv pip compile --quiet --upgrade --no-header --no-annotate \
		--python-version 3.11 --universal pyproject.toml - --output-file requirements.lock

wheel: .venv/installed-dev
	$(BIN)/python -m build

image:
	scripts/image/build.sh

check-arm64: .venv/installed
	scripts/arm64/check.sh $(if $(value VIDEO),"$$VIDEO_PATH")

# Passed through the environment, so that neither make nor the shell reads anything into a file's name.
export VIDEO_PATH := $(value VIDEO)
unexport VIDEO

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch .venv/installed $@
