"""How each benchmark lays its problems, solutions and results out on disk. They are parsed, and never run."""
