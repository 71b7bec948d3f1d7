"""`cardsync demo`: two nights of the sample store, through the real DAGs."""
