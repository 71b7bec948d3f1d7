"""One request loop and one cursor walk. Each vendor adds a table of rules; none is known here."""
