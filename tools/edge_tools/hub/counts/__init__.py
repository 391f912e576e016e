"""Line counts: storing them, summing them over periods, and serving them."""
