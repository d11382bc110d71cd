argument_specs:
  main:
    short_description: Install turbod on a host and run its tasks warm
    description:
      - Copies the binaries for the host's architecture, and sets C(ansible_python_interpreter)
        to a turbo-client that runs the Python which the host was using.
      - Leaves a host alone unless it is Linux on amd64 or arm64, with Python 3.8 or later.
    options:
      turbod_prefix:
        description: Where to install. Every user that tasks become must be able to read it.
        type: str
        default: /usr/local
      turbod_source:
        description:
          - A directory on the controller that holds the tarballs from C(make dist), or the two binaries.
          - By default the role takes the binaries in the collection's tarball, or else the controller's own.
        type: str
        default: ""
      turbod_copy_binaries:
        description: Turn off if a package has put the binaries under I(turbod_prefix) already.
        type: bool
        default: true
      turbod_set_interpreter:
        description:
          - Turn off to leave C(ansible_python_interpreter) alone, and only prepare the host for C(turbod run --ssh).
          - That then runs the installed binaries, and uploads none.
        type: bool
        default: true
