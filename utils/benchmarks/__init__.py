"""The rows of utils/benchmark.py."""
