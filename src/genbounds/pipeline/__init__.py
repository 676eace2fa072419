"""From a config to the jobs that Snakemake runs, each addressed by what determines it.

It has four layers, from the bottom: a plan as data (``jobs``); the making of a plan from a config
(``build``); what surrounds a running job (``running``); and Snakemake (``launch``).
"""
