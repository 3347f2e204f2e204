"""What a toolbox holds."""
