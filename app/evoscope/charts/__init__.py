"""Plotly figures as plain JSON: one definition for page, API, notebook and report."""
