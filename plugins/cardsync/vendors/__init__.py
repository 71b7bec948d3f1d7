"""Each vendor is a table of rules, a wire format, its commands and a thin client."""
