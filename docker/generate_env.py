"""Prints a .env file with new secrets for docker-compose.yaml. `make .env` runs it."""

import secrets
from base64 import urlsafe_b64encode

for name, size in {
    "ADMIN_PASSWORD": 12,
    "POSTGRES_PASSWORD": 24,
    "REDIS_PASSWORD": 24,
    "API_SECRET_KEY": 32,
    "JWT_SECRET": 64,
}.items():
    print(f"{name}={secrets.token_hex(size)}")
print(f"FERNET_KEY={urlsafe_b64encode(secrets.token_bytes(32)).decode()}")
