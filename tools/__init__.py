"""What only makes releases: the data engine, and the training of the bundled models."""
