"""Running trials, and the folder, statistics and report that they leave."""
