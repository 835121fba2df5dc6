"""Search tools for systems: text search and search by picture, on the web or in a local folder."""
