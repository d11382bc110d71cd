namespace: turbod
name: core
version: 0.1.0
readme: README.md
authors:
  - The turbod project
description: Run the controller's local tasks warm, through turbod
tags: [tools]
build_ignore:
  - "*.tar.gz"
