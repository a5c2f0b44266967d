"""Measurements behind the manual's figures. Run each from the checkout: ``python -m benchmarks.NAME``."""
