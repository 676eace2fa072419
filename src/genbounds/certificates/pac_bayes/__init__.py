"""PAC-Bayes certificates, after Dziugaite and Roy (2017), arXiv:1703.11008.

``fitting`` finds a posterior, ``monte_carlo`` estimates its error, and ``rows`` applies a theorem.
The formulas are float64 NumPy; sampling and fitting use torch.
"""
