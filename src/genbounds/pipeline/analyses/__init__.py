"""What can be evaluated on trained networks.

A module here that defines an ``Analysis`` with a ``key`` adds that key to configs. It declares the
settings, the jobs, the tables with their columns and findings, and the figures.
"""
