"""Train a model, or enrol a language, from labelled audio alone."""
