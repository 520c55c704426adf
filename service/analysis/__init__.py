"""A finished log, judged once, for `pfws analyze`. The server loads none of it.

a file's frame (service.tabular)
→ shapes      one row for each observation, whatever shape the file has
→ roles       which column holds what
→ loading     the values, with `events`, `summaries` and `units`, as a `Log`
→ adjusting   what the arms are compared within, by the tests in `balance`
→ estimation  means and differences, with their `limits`
→ checks      signs that the log is broken
→ verdicts    the decision, or `combinations` where an action has several arms
→ results     the view, with the conclusion from `wording`
"""
