"""Estimated PAC-Bayes bounds for a differentially private prior, after Dziugaite and Roy (2018).

Start with ``method``. It has ``gibbs`` draw from the posterior, by the chain in ``langevin``.
"""
