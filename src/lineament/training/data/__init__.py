"""From a data set to the samples that stages learn from."""
