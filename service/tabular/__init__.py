"""Users' files, as spreadsheets and other programs save them.

A log goes one way, for an import and for `pfws analyze` alike:

    table (cells) → columns (what each holds, by its title and first rows) → numbers

`observations` then makes events of an import's rows. `frames` hands a log of any length and format
to Polars, which only the command loads.
"""
