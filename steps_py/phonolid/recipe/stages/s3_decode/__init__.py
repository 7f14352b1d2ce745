"""Stage 3: compile the phone loop, and decode to lattices, 1-best phones and counts."""
