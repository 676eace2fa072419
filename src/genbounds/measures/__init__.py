"""Measure a trained network: its margins, norms and their bounds, flatness, and error on S′."""
