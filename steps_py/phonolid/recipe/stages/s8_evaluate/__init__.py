"""Stage 8: score the test sets, run the experiments, and write the report."""
