"""How values reach a round: by feedback, events and files, or by the passing of time."""
