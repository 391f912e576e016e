"""The device's side of the fleet: signed updates and requests, recordings, Home Assistant."""
