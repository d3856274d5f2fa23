"""The pages: of one station, and of a hub."""
