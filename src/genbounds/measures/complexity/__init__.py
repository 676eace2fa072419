"""Compute the complexity measures of Jiang et al. (2020), arXiv:1912.02178, and later ones."""
