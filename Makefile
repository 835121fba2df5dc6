# Each target sets up all that it needs, from python3 and make alone.
PYTHON ?= python3
UV_VERSION := 0.13.15
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(BIN)/uv pip compile --quiet pyproject.toml --universal --python-version 3.11 --no-header --no-annotate
COMPILE_ADAPTER := $(BIN)/uv pip compile --quiet --python-version 3.11 --python-platform x86_64-manylinux_2_28 --no-header --no-annotate

.PHONY: install demo test test-slow lint docs perf pins

install: .venv/.installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "avtempo needs Python 3.11 or later: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==$(UV_VERSION)

.venv/.installed: envs/requirements.txt | $(BIN)/uv
	$(INSTALL) -r envs/requirements.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.installed-dev: envs/requirements-dev.txt .venv/.installed
	$(INSTALL) -r envs/requirements-dev.txt
	touch $@

# Several GB, most of it torch.
.venv-model/.installed: envs/requirements-model.txt
	test -x .venv-model/bin/pip || $(PYTHON) -m venv .venv-model
	.venv-model/bin/pip install --quiet --disable-pip-version-check -r envs/requirements-model.txt
	touch $@

# vLLM, whose front end the slow tests run on the CPU: 9 GB.
.venv-vllm/.installed: envs/vllm.yaml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-vllm
	$(BIN)/uv pip install --quiet --python .venv-vllm/bin/python "$$(sed -n 's/^ *- \(vllm.*\)/\1/p' envs/vllm.yaml)"
	touch $@

# The baselines of `make perf`.
.venv-perf/.installed: envs/requirements-perf.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-perf
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-perf/bin/python -r envs/requirements-perf.txt
	touch $@

# lmms-eval, another baseline of `make perf`: 7 GB, most of it torch.
.venv-lmms/.installed: envs/requirements-perf-lmms.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-lmms
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-lmms/bin/python -r envs/requirements-perf-lmms.txt
	touch $@

demo: .venv/.installed
	$(BIN)/avtempo demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 -m 'not slow'

test-slow: .venv/.installed-dev .venv-model/.installed .venv-vllm/.installed
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# After a change to a config key or its docstring.
docs: .venv/.installed
	$(BIN)/python docs/generate.py

# Some rows alone: make perf PERF="seeking cutting". All options: make perf PERF=--help.
perf: .venv/.installed-dev .venv-perf/.installed .venv-lmms/.installed
	$(BIN)/python -m perf $(PERF)

# After a change to the dependencies in pyproject.toml or envs/adapters/*.in.
pins: | $(BIN)/uv
	$(COMPILE) --extra dev -o envs/requirements-dev.txt
	$(COMPILE) -c envs/requirements-dev.txt -o envs/requirements.txt
	{ sed '/^  - pip:/q' envs/workflow.yaml; sed 's/^/      - /' envs/requirements.txt; } > envs/workflow.new
	mv envs/workflow.new envs/workflow.yaml
	for pins in envs/adapters/*.in; do $(COMPILE_ADAPTER) $$pins -o $${pins%.in}.txt; done
