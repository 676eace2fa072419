"""Training: the loop that stops, records and resumes, and the trainers that take its steps."""
