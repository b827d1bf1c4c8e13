"""From files to tables.

`reading` finds and decodes the files. A module of `formats` or `agents` turns one into `accounts`, each one file's
telling of one run. `assembling` stores the accounts, groups those that tell of the same run, and derives the public
tables from the groups.
"""
