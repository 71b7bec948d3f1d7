"""PS's webhooks: verify, store once, recover what never arrived, and rotate the secret."""
