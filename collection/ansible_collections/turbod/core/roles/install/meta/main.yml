# A play may include the role again, for another Python on the same host.
allow_duplicates: true
