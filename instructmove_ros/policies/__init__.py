"""What moves the arms in a trial."""
