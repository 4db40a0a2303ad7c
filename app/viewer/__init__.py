"""The live map: a small web server in its own process, and its page."""
