"""Parts composed into a system: save it, load it, identify with it, teach it."""
