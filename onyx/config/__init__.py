"""The operator's settings: where they are, what they may say, and how they are read."""
