"""What every stage runs on: steps and their fingerprints, dispatch to jobs, and the worker."""
