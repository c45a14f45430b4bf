"""bgcli's own method. docs/steady.md explains it."""
