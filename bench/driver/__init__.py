"""Runs the same operator in several forms on one control plane. `docs/performance.md` gives the method."""
