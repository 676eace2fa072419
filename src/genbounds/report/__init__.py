"""Write a study's tables, its figures and the page."""
