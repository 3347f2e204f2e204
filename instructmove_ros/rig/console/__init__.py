"""The operator's web page and its server. Start with `server.py`, then `page.js`."""
