"""From accounts to tables: finding those that tell of one run, and deriving its rows from them."""
