"""What stages read: the crop of an object, and the feature channels computed from it."""
