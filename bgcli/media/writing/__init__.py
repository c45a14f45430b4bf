"""Videos, clips and records, which appear only when they are whole."""
