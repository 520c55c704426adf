"""Tables and queries. No rule of the product lives here."""
