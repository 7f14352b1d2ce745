"""From files and streams to results: decision, timeline, explanation and diagnosis."""
