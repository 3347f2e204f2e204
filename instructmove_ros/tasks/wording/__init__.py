"""How a meaning becomes a sentence, in English or by a lab's own file. Start at `writer.py`."""
