"""Find or install the Kaldi binaries, drive them, and read their files."""
