"""The configuration file, as pydantic models. It holds no secret."""
