"""A whole config: its studies, their sweeps, its loading and its reference."""
