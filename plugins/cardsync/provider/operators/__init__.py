"""The steps of the DAGs, as operators that also work in your own."""
