"""Estimated PAC-Bayes bounds for a differentially private prior, after Dziugaite and Roy (2018).

``gibbs`` draws from the posterior, by the chain in ``langevin``, and ``bounds`` gives the rows.
"""
