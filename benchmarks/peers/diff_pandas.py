"""Compares two exports in plain pandas: read as text, an outer merge, and a column compare."""

import json
import sys

import pandas as pd

old, new = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in sys.argv[1:])
both = old.merge(new, on="sku", how="outer", suffixes=("_old", "_new"), indicator=True)
differs = pd.Series(False, both.index)
for column in old.columns.drop("sku"):
    differs |= both[f"{column}_old"] != both[f"{column}_new"]
side = both["_merge"]
kinds = {"added": side == "right_only", "changed": (side == "both") & differs, "removed": side == "left_only"}
print(json.dumps({kind: int(rows.sum()) for kind, rows in kinds.items()}))
