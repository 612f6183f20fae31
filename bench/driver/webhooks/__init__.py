"""Conversion and admission, on Peapod and on controller-runtime."""
