"""Stage 0: run the preparer; check, measure and cut the data directories."""
