"""Runs one module call so that it behaves as it would in a Python of its own.

A worker takes on its caller's environment, directory and terminal (surroundings, terminal, oom),
and waits for the client to commit. It then runs the module as Ansible's wrapper would (call), with
the payload's files imported from memory (importer, bytecode, import_effects), and finishes as
Python's shutdown would (ending). A forked worker (forked) does this once and exits.
"""
