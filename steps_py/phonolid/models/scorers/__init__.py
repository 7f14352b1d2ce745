"""Scorers turn counts into scores. Every `Scorer` in this folder can be named in a configuration."""
