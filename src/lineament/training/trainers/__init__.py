"""One trainer for each kind of stage: its settings, and how it learns."""
