"""Defaults that the commands' help shows, and so must be quick to import."""

DEFAULT_MODEL = "world"
