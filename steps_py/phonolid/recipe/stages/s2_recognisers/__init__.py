"""Stage 2: phone recognisers, and their phone error rates."""
