"""The rules of an experiment. They hold no connection, clock or queue.

Each use case changes a `Workspace` in memory, at the time that it is given. `service.runtime`
locks, loads and saves around it. A request writes its own visit, and adds `News` to the journal.
`folding` later takes the journal into the record, and looks at the evidence.
"""
