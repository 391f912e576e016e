"""Speed and memory, each beside its peer in the same run. Not shipped: `make bench` runs it."""

import edge  # noqa: F401  (sets the libraries' environment before any of them is imported)
