"""Code that both the hook and the worker use. Standard library only, Python 3.8 and later.

The daemon installs this package as turbod_worker.shared, so it imports nothing from outside itself.

    recorder/    records what an import reads, and why it cannot be shared
    extensions   the compiled extensions whose import may be shared
    stamps       values that change whenever a file does
    entries      the format of the cache's files
    bytecode     compiles Python source through that cache
"""
