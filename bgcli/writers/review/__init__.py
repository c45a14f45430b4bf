"""`--review`: a folder with a page that shows a run's events."""
