# Every target makes .venv for itself, from the versions in requirements.txt.

PYTHON ?= python3
DATASET ?= sample

# Paths reach the commands through the environment, so that any character in them stays text.
override RAW := $(value RAW)
override RUN := $(value RUN)
override TABLE := $(value TABLE)
override TEXT := $(value TEXT)
export DATASET RAW RUN TABLE TEXT

BIN := .venv/bin
READY := .venv/ready
# The sample needs no folder.
DATA = $(if $(filter sample,$(DATASET)),,--data "data/$$DATASET")

.PHONY: help paraphrase dataset test reproduce bench

help:
	@echo "make paraphrase TEXT='A sentence.' [ARGS='-n 3']"
	@echo "make train-ruler [DATASET=quora] [RAW=path] [PREPARE='--columns A B'] [RUN=folder] [ARGS='--seed 1']"
	@echo "make train-set2seq, or a baseline such as train-separator, with the same options"
	@echo "make test"
	@echo "make reproduce [TABLE=ruler-1]"
	@echo "make bench [DATASET=quora] [RUN=folder]"

paraphrase: $(READY)
	@$(BIN)/paralab paraphrase general $(ARGS) -- "$$TEXT"

train-%: dataset
	@own="experiments/$*-$$DATASET.yaml"; [ "$$DATASET" != sample -a -f "$$own" ] || own=; \
	$(BIN)/paralab train $* $(DATA) $${own:+--config "$$own"} $${RUN:+--out "$$RUN"} $(ARGS)

dataset: $(READY)
	@if [ -n "$$RAW" ] || [ "$$DATASET" != sample -a ! -f "data/$$DATASET/manifest.json" ]; then \
		$(BIN)/paralab prepare "$$DATASET" $${RAW:+--raw "$$RAW"} $(PREPARE) >&2; \
	fi

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup

reproduce: $(READY)
	@$(BIN)/python -m experiments.reproduce $${TABLE:+"$$TABLE"} $(ARGS)

bench: dataset
	@[ -f "data/$$DATASET/manifest.json" ] || $(BIN)/paralab prepare "$$DATASET" >&2
	@[ -f "$${RUN:-runs/ruler-$$DATASET}/metrics.json" ] || $(MAKE) train-ruler ARGS= >&2
	@CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/speed "$${RUN:-runs/ruler-$$DATASET}" "data/$$DATASET" $(ARGS)

$(READY): requirements.txt setup.cfg
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"paralab needs Python 3.11 or newer. Name one with PYTHON=, as in PYTHON=python3.12.")'
	@echo "Setting up .venv, which takes a few minutes the first time" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e '.[dev]' >&2
	@touch $@
