"""TOML presets, usable by name with --config."""
