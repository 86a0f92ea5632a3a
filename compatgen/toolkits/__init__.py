"""Fetch, parse and verify real headers, and harvest them into the dataset."""
