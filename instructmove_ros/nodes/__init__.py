"""Thin rclpy nodes, and which of them each launch starts."""
