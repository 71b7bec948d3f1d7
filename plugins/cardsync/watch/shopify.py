def shopify_loops(a, b):  # type: ignore
    return []
