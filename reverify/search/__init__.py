"""Looking for an input that breaks a verified kernel, and shrinking it. It runs in the judge."""
