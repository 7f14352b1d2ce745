"""Stage 6: divide each system's data into folds, and fit its scorer."""
