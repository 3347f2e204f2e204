"""Grasps, collision-free motion and the expert built on them."""
