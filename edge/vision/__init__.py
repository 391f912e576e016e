"""From frames to observations. Nothing here depends on a bundle or on the operator's settings."""
