"""Parts composed into a system: from audio to statistics, from statistics to scores, and bundles."""
