"""Train networks: a loop stops, records and resumes, and a trainer takes the steps."""
