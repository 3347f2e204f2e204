"""Writes, reads, checks and recovers episodes, one MCAP file each. Read `writer.py` first."""
