"""Data directories, audio and pronunciations."""
