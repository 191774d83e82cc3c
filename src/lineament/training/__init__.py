"""Samples, augmentation, one trainer for each stage, and recipes."""
