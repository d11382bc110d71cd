PREFIX ?= /usr/local
ARCHES ?= amd64 arm64
# A deb must name one.
MAINTAINER ?= turbod
TOOLS ?= $(CURDIR)/.cache/tools

NFPM_VERSION = v2.46.0
NFPM = $(TOOLS)/nfpm-$(NFPM_VERSION)/nfpm
PYTOOLS = $(TOOLS)/dist/bin
STAGE = build/dist
# Other collections require a release of cloud.common, so the stand-in keeps that in front of ours.
STAND_IN_VERSION = $(shell sed -n 's/^version: *//p' collection/ansible_collections/cloud/common/galaxy.yml)+turbod.$(subst +,.,$(VERSION))

.PHONY: install dist dist-start dist-collections dist-macos $(ARCHES:%=dist-%) $(ARCHES:%=macos-%)

# sudo often has no go on its PATH; "make build && sudo make install" then installs what was built.
install: $(if $(shell command -v go),build)
	packaging/install-tree bin '$(DESTDIR)' '$(PREFIX)'

dist: $(ARCHES:%=dist-%) dist-macos dist-collections
	cd dist && sha256sum -- *.deb *.rpm *.tar.gz *.whl >SHA256SUMS

dist-start: programs $(PYTOOLS)/hatchling
	rm -rf dist $(STAGE)
	mkdir -p dist

# $(call wheel_and_tarball,SYSTEM,DIRECTORY) leaves the programs in DIRECTORY. The stem is the architecture.
define wheel_and_tarball
	GOOS=$(1) GOARCH=$* packaging/build-agents '$(VERSION)' $(AGENTS)
	GOOS=$(1) GOARCH=$* packaging/build-programs '$(VERSION)' $(2)
	GOOS=$(1) GOARCH=$* $(PYTOOLS)/hatchling build --target wheel --directory dist
	GOOS=$(1) packaging/install-tree $(2) $(STAGE)/tar-$@ /usr/local
	tar -czf dist/turbod-$(VERSION)-$(1)-$*.tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
		-C $(STAGE)/tar-$@/usr --transform 's/^local/turbod-$(VERSION)-$(1)-$*/' local
endef

$(ARCHES:%=dist-%) $(ARCHES:%=macos-%): export TURBOD = bin/turbod
$(ARCHES:%=dist-%) $(ARCHES:%=macos-%): export TURBOD_VERSION = $(VERSION)
$(ARCHES:%=dist-%) $(ARCHES:%=macos-%): export AGENTS = $(STAGE)/agents-$@

dist-macos: $(ARCHES:%=macos-%)

$(ARCHES:%=macos-%): macos-%: dist-start
	$(call wheel_and_tarball,darwin,$(STAGE)/darwin-$*)

$(ARCHES:%=dist-%): dist-%: dist-start $(NFPM)
	$(call wheel_and_tarball,linux,$(STAGE)/bin/linux-$*)
	packaging/install-tree $(STAGE)/bin/linux-$* $(STAGE)/package-$* /usr
	cd $(STAGE)/package-$* && for format in deb rpm; do \
		GOARCH=$* MAINTAINER='$(MAINTAINER)' '$(NFPM)' package --packager $$format \
			--config '$(CURDIR)/packaging/nfpm.yaml' --target '$(CURDIR)/dist' || exit; \
	done

# Our collection carries the binaries, so that its role can install them on any host.
dist-collections: $(ARCHES:%=dist-%)
	packaging/stage-collection turbod/core $(VERSION) $(STAGE)/core
	cp -R $(STAGE)/bin/. $(STAGE)/core/roles/install/files
	packaging/stage-collection cloud/common $(STAND_IN_VERSION) $(STAGE)/common
	LC_ALL=C.UTF-8 $(PYTOOLS)/ansible-galaxy collection build --output-path dist $(STAGE)/core $(STAGE)/common </dev/null

# By version, outside our module, so that its dependencies stay out of go.mod. These flags are the
# product's, so that both use one compiled standard library.
$(NFPM):
	CGO_ENABLED=0 GOBIN='$(@D)' go install -trimpath -ldflags '-s -w' github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

$(PYTOOLS)/hatchling:
	python3 -m venv --clear $(TOOLS)/dist
	$(PYTOOLS)/pip install --quiet --no-compile 'ansible-core<2.23' 'hatchling>=1.24,<2'
