"""The stages, and the rule for what is out of date."""
