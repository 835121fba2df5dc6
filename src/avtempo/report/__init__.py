"""Totals, intervals and comparisons, and the tables, figures and page that show them."""
