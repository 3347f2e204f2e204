"""What lies on an office desk."""
