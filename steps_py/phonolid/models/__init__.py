"""The mathematics of the chain: counts, scorers, back ends and calibration. Arrays in, arrays out."""
