PYTHON ?= python3
BIN := .venv/bin

# Without cached bytecode, each process that a test starts would compile PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint

demo: .venv/.product
	$(BIN)/tprog learn reverse --vocab-size 16 --max-length 16 --out runs/demo-search --overwrite
	$(BIN)/tprog run runs/demo-search 1 2 3 4 5 6 7 8 9 10 11 12 0 1 2 3 4 5 6 7 8 9
	$(BIN)/tprog learn sort --method gradient --out runs/demo-gradient --overwrite
	$(BIN)/tprog verify runs/demo-gradient

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup

quick: .venv/.tools
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup -m "not slow"

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

.venv/.tools: .venv/.product requirements-dev.txt
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dask,hf,lens,parquet]" --requirement requirements-dev.txt
	touch $@
