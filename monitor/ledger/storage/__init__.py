"""How the ledger lies on disk: files of rows, their index, and the database that commits them."""
