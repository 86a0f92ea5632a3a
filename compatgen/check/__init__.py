"""Users' sources and build logs against the dataset."""
