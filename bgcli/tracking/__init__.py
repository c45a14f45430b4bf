"""From blobs to tracks and events."""
