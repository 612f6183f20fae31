.PHONY: demo demo-once test lint image deploy-files bench-fixtures bench-hosting bench-languages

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

# Builds the container image with buildah.
image:
	@scripts/image $(IMAGE)

# Generates deploy/peapod.yaml from the chart.
deploy-files:
	@scripts/deploy-files

bench-fixtures:
	@tests/bench-fixtures

bench-hosting:
	@tests/bench-hosting

bench-languages:
	@tests/bench-languages
