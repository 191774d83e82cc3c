"""What everything shares: errors, types, layouts, images, safe output files and progress."""
