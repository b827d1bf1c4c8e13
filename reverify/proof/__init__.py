"""From an input that broke a kernel to a script that shows it, and needs nothing of this project."""
