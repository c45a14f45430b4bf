"""Turns a kernel into one typed program, and prints that for each device."""
