.PHONY: demo demo-once test lint bench-fixtures

# Runs plugins on a throwaway control plane, which stays up until Ctrl-C.
demo:
	@scripts/demo

# The same, ending by itself.
demo-once:
	@scripts/demo --once

# Every test, or with ONLY=name the matching end-to-end tests.
test:
	@scripts/test $(ONLY)

lint:
	@scripts/lint

bench-fixtures:
	@tests/bench-fixtures
