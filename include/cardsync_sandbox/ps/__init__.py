"""PS: paid orders under keys that last a day, one rate budget, and signed webhooks."""
