"""Results as text, and the files that hold them."""
