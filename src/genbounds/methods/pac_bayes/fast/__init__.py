"""Faster routes for parts of a posterior's step. No certificate is scored with them."""
