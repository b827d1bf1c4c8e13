"""Changing what a warehouse holds without reading new files: removing, renaming, merging and repairing."""
