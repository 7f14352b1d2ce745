"""Run an array of commands: locally, on Slurm, or through a Kaldi launcher."""
