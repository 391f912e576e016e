"""The hub: stores the fleet's alerts, and shows them on a page for review."""
