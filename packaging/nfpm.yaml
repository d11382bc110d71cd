# The deb and the rpm. "make dist" runs nfpm in a directory that holds the staged usr/.
name: turbod
arch: ${GOARCH}
version: ${TURBOD_VERSION}
version_schema: none
section: admin
priority: optional
maintainer: ${MAINTAINER}
description: |
  Keep Ansible modules and their API sessions warm
  turbo-client stands where Python would, and runs each module in a daemon
  that has the module's libraries imported already.
recommends: [python3]

# Files, not trees, outside our own directory: an rpm must not own the system's directories.
contents:
  - {src: usr/bin/*, dst: /usr/bin/}
  - {src: usr/lib/systemd/user/*, dst: /usr/lib/systemd/user/}
  - {src: usr/share/turbod, dst: /usr/share/turbod, type: tree}
  - {src: usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: usr/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: usr/share/zsh/vendor-completions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: usr/share/zsh/vendor-completions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
