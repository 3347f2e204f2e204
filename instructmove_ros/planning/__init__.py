"""Grasp and path planning. Read obstacles.py first, then grasps.py and rrt.py."""
