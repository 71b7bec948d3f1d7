"""Files and queries as tables of text. Nothing here knows what a card is."""
