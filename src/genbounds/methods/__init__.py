"""Each kind of certificate has a folder here, and a line in ``table.py``."""
