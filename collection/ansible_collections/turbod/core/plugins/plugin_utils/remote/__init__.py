"""The transport for `--ssh` and `--containers`, inside the connection plugins that they serve.

ssh.py and container.py wrap those, and hand their commands to commands.py and their files to files.py. Both use
host.py, which holds small requests back until they can travel with a module, over link.py.
"""
