"""One function a figure, which a declaration names. Each takes FigureData and gives a Figure."""
