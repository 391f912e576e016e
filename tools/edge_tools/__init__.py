"""The workstation side of edgewatch: training, evaluation, the fleet and the demo."""

import edge  # noqa: F401  (sets the libraries' environment before any of them is imported)
