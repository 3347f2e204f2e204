"""The wide variant: each scene with a freely drawn layout, and a goal drawn after it."""
