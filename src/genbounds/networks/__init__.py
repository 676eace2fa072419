"""Networks and checkpoints: the built-in models, users' modules, and their layers."""
