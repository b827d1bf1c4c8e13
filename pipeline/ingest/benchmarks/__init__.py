"""How each benchmark lays its problems and solutions out on disk. They are parsed, and never run."""
