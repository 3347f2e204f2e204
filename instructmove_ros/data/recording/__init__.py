"""Recordings: one MCAP file for each episode."""
