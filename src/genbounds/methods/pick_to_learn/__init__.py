"""Sample compression: a learner is handed only the examples that it gets wrong."""
