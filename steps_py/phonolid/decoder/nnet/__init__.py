"""The phone network, its training, and pretrained encoders."""
