"""OpenCV's seven subtractors, and the single Gaussian."""
