PYTHON ?= python3
BIN := .venv/bin
KAFKA_JARS ?= $(HOME)/.cache/fraud-monitor/kafka
export KAFKA_JARS

.PHONY: demo test lint benchmark kafka peers

demo: .venv/installed
	$(BIN)/fraud-monitor demo

test: .venv/installed-dev kafka
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev peers kafka
	$(BIN)/python -m benchmarks $(ONLY)

# The broker that tests and benchmarks start. Without Maven, the tests that need it skip.
kafka:
	@ls "$(KAFKA_JARS)"/kafka_2.13-*.jar >/dev/null 2>&1 || ! command -v mvn >/dev/null || \
	mvn -q -B -f tests/broker/pom.xml dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$(KAFKA_JARS)"

# The other tools that the benchmarks measure, apart from the product's own environment.
peers: .venv-peers/installed

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q -r $<
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/installed
