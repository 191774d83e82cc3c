"""The papers' experiments. Each module's run() gives tables for docs/reproduction.md and draws its curves."""
