"""A local stand-in for the three vendors."""
