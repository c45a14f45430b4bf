"""Image tools that every feature shares."""
