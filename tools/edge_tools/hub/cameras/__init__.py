"""The Cameras view: the live picture, changes to shapes and rules, and their preview."""
