"""What is done with a model: evaluation, tracking and batches."""
