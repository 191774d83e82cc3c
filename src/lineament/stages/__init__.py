"""The steps of a cascade. Each is a frozen predictor of flat arrays that moves a shape."""
