"""A trained network is certified by how seldom a certified surrogate differs from it."""
