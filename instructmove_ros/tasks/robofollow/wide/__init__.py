"""The wide variants: a random layout, and a goal drawn after it. Read goals.py first."""
