"""The data engine: labelled heads at every angle, from sources that allow commercial use."""
