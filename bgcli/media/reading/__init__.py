"""Sources of frames: files, images and live streams."""
