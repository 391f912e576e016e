"""Measuring a detector against labelled scenes."""
