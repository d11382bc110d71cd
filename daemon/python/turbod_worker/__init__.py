"""The part of turbod that runs in the user's interpreter. Standard library only, Python 3.8 and later.

Every process here is a zygote or a worker. A zygote (a base or a template) has one thread, never
changes once it is warm, and only forks. A worker runs calls.

boot.py hides this package once it is loaded, so all of its own imports stand at the top of their files.
"""
