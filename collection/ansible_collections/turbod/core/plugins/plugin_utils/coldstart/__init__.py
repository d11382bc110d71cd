"""Takes first uses off a playbook's path. docs/cache.md says what users see.

run.py receives the controller's events and drives the rest. All of it is optional: whatever
fails here leaves a task to do the work itself, as in stock Ansible.
"""
