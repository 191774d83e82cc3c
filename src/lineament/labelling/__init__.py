"""Help with labelling: which pictures are worth correcting next."""
