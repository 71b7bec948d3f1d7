"""The exports that cardsync knows. Each module declares one."""
