"""From the paths that a user names to documents: walking folders, unpacking archives, and decoding text."""
