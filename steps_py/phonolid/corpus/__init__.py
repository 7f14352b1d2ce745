"""Data directories, tables of audio, language codes and pronunciations."""
