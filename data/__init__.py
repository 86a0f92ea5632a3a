"""The dataset: `harvested/` is written by `compatgen update`, `curated/` is edited."""
