"""Each figure is a function from FigureData to a Matplotlib Figure, which a declaration names."""
