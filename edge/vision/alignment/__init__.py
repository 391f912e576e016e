"""Follows a camera that is knocked, so that its frames can be put back into the learned view."""
