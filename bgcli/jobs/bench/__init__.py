"""Speed on this machine, beside OpenCV and scikit-image where they are installed."""
