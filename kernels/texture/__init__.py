"""Local binary patterns and their histograms."""
