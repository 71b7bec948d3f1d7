"""Stories in which rare events meet, which a random story takes thousands of steps to reach, or never does.

None states a result. As in a random story, only the model's promises judge them, and a clean night ends each.
They are marked as service tests only because together they are too slow for `make test`.
"""
