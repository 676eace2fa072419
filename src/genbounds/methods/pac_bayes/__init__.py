"""PAC-Bayes certificates, after Dziugaite and Roy (2017), arXiv:1703.11008.

Start with ``method``. It has ``fitting`` find a posterior, ``monte_carlo`` estimate its error, and
``bounds`` apply a theorem. The formulas are in float64 NumPy, while sampling and fitting use torch.
"""
