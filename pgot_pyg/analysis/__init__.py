"""Inspection, probes, diagnostics, plots and reports."""
