"""Find and load the libraries. Standard library only: `generate` copies it into the bindings."""
