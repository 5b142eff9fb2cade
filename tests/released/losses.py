"""Names what stored data has lost since a release. Added fields, columns and tables pass."""


def lost_values(recorded, current, where):
    """An object may gain fields. A list must keep its length and order."""
    if isinstance(recorded, dict) and isinstance(current, dict):
        found = [f"{where} > {key}: is gone" for key in recorded if key not in current]
        for key in recorded:
            if key in current:
                found += lost_values(recorded[key], current[key], f"{where} > {key}")
        return found
    if isinstance(recorded, list) and isinstance(current, list):
        if len(recorded) != len(current):
            return [f"{where}: had {len(recorded)} items, and has {len(current)}"]
        pairs = enumerate(zip(recorded, current, strict=True))
        return [loss for n, pair in pairs for loss in lost_values(*pair, f"{where}[{n}]")]
    same = recorded == current and isinstance(recorded, bool) == isinstance(current, bool)
    return [] if same else [f"{where}: was {recorded!r:.80}, and is {current!r:.80}"]


def lost_rows(recorded, current):
    """Both are from `tables.rows_of`. A table may gain rows."""
    found = []
    for table, rows in recorded.items():
        if table not in current:
            found.append(f"{table}: is gone")
            continue
        for row in rows:
            same = [r for r in current[table] if not lost_values(row["key"], r["columns"], "")]
            where = f"{table} ({', '.join(map(str, row['key'].values()))})"
            if same:
                found += lost_values(row["columns"], same[0]["columns"], where)
            else:
                found.append(f"{where}: is gone")
    return found
