"""From observations to a bundle: one fitter for each detector, and their calibration."""
