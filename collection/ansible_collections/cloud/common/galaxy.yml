namespace: cloud
name: common
# The release whose turbo-mode interface this follows, so that other collections' requirements are met.
version: 4.2.0
readme: README.md
authors: [turbod]
description: turbod's replacement for the turbo mode of cloud.common
