"""The built-in policies, which read the spec and the object poses and use no camera."""
