"""What a colleague would tell the next session, drawn from earlier ones with no language model.

`exchanges` loads them, `entries` picks what matters in each, `superseding` drops what a later one
changed, and `writing` lays the rest out.
"""
