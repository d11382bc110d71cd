VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
