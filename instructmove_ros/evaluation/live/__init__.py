"""Trials on a live graph: from one scene to the next, with or without an operator."""
