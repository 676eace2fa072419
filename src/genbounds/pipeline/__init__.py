"""From a config to the jobs that Snakemake runs, each addressed by what determines it.

In the order of their imports: ``settings``; jobs and keys; ``run``; ``analyses``; ``config``, with
its studies and sweeps; ``build``, which makes the plan; and ``rules``, which shows it to Snakemake.
"""
