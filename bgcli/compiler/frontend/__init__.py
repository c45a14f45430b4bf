"""From a kernel's syntax tree to a typed program."""
