"""The command line: options and printing, with no logic of its own."""
