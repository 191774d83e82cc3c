"""The numerical methods that trainers use."""
