"""The benchmarks of the two papers, read from their published files."""
