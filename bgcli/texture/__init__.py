"""Local binary patterns, and texture classes from them."""
