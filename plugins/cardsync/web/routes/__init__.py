"""The page's addresses, one module for each subject."""
