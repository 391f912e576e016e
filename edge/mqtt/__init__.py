"""What goes through the broker, and how it gets there."""
