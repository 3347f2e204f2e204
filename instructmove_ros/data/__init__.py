"""All that is sent or stored: messages, recordings, results, exports. Read `result.py` first."""
