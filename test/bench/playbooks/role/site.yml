# Installs a small web application below `root`, which starts empty.
- hosts: all
  roles:
    - webapp
