"""The field's complexity measures: Jiang et al. (2020), arXiv:1912.02178, and later ones."""
