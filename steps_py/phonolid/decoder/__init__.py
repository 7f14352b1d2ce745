"""Features and the fused phone-loop decoder. Arrays in, arrays out."""
