"""What `bgcli lbp` and `bgcli haar` do with files."""
