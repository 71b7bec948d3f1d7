"""Keeps the listings equal to the stock. To follow a change, read snapshot, planning, changes and push."""
