"""`bgcli matte`."""
