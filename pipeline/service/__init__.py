"""The verifier over HTTP: one bounded queue, behind an API of its own and KernelGYM's."""
