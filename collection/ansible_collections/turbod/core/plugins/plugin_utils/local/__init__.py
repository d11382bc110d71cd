"""The transport for the controller's own machine, inside Ansible's builtin `local` connection."""
