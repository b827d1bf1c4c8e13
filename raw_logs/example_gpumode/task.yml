# An example that was written for this project. Its numbers are made up.
files:
  - {"name": "submission.py", "source": "@SUBMISSION@"}
  - {"name": "reference.py", "source": "reference.py"}
tests:
  - {"size": 33, "seed": 1}
benchmarks:
  - {"size": 4096, "seed": 2}
