"""Files and cameras, as timed frames."""
