"""The training report: one HTML file that shows what a bundle learned."""
