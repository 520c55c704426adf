"""Users' files, as spreadsheets and other programs save them.

A log goes one way, for an import and for `pfws analyze` alike:

    table (cells) → recognising (what each column is) → shapes (rewards) → repeats (one of each)

`observations` then makes events of the rewards, and `summary` adds them up.
"""
