# Evaluated once, so that everything in one run of make has the same version.
VERSION := $(or $(TURBOD_VERSION),$(shell packaging/version))
