"""Resident workers: processes that run one call after another, so that logins and connections last.

worker is their main loop. Between calls, reset puts back whatever a call may not pass on, and
exit_hooks runs the atexit hooks that belong to it. turbo_mode runs the modules that ask for this
through cloud.common's AnsibleTurboModule. For other collections, see the adapters package.
"""
