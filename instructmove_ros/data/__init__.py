"""What training data and a deployed policy must agree on. Export and execution both use it."""
