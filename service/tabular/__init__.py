"""Users' files, as spreadsheets and other programs save them.

A log goes one way, for an import and for `pfws analyze` alike:

    table (cells) → header_search → finding (what each column holds) → numbers

`observations` then makes events of an import's rows. `frames` hands a log of any length and format
to Polars, which only the command loads.
"""
