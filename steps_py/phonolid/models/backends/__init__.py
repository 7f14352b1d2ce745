"""Back ends turn scores into one for each language. Every `Backend` in this folder can be named in a configuration."""
