"""Compares two exports with datacompy, on pandas."""

import json
import sys

import pandas as pd
from datacompy import PandasCompare

old, new = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in sys.argv[1:])
found = PandasCompare(old, new, join_columns="sku")
changed = len(found.intersect_rows) - int(found.count_matching_rows())
print(json.dumps({"added": len(found.df2_unq_rows), "changed": changed, "removed": len(found.df1_unq_rows)}))
