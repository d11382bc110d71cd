"""What Ansible's shell commands mean, whichever way they travel.

classify.py tells a module call from a chore, such as a mkdir, and from anything else. executor.py
then runs it on a transport (local/ or remote/), and ends it warm, cold or failed.
"""
