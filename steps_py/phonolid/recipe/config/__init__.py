"""The configuration: one file for each section, with its keys and the rules that they must keep."""
