"""The workstation's side of the fleet: keys, pushes, pulls and the devices' state."""
