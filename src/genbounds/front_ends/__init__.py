"""Fixed maps from images to features. Each module has channels(); ``features`` does the rest."""
