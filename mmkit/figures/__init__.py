"""Plotly figures, each built once for both page and report."""
