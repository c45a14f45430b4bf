"""From a program to vector code for this processor."""
