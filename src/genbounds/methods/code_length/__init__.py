"""Occam's bound: a network that is written down in few bytes."""
