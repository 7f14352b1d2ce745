"""What `phonolid data` does: import, check and rework data directories."""
