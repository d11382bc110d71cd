"""The transport for `--ssh`, inside Ansible's builtin `ssh` connection.

ssh.py wraps the plugin, and hands its commands to commands.py and its files to files.py. Both use
host.py, which holds small requests back until they can travel with a module, over link.py.
"""
