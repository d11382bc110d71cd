"""The side of `turbod compare` that is inside ansible-playbook, in stock and warm runs alike.

It sends each result and each secret to compare, holds any task that would leave check mode until
compare allows it, and lets later runs reuse what the user typed. It is no callback plugin: those
load after the passwords are read, cannot stop a task, and would displace the user's settings.
"""
