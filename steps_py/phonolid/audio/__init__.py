"""Decode, resample, chunk and perturb audio."""
