"""Zygotes: processes that import ahead of time and then only fork.

A base holds what every payload imports. A template, forked from it, adds one module's imports.
zygote is their main loop. preload chooses the imports: those at the top of the module
(leading_imports), and those that earlier calls went on to make (guesses). inspector runs each under
the recorder, and refuses one that a fork cannot share. inputs keeps what the imports read, with
what Python's own start read (startup), and a zygote serves only calls for which all of it still holds.
"""
