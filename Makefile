include packaging/version.mk

# "make lint" runs vet.
GOTEST = go test -vet=off -race -count=1 -timeout 60m
FUZZ = go test -vet=off -run '^$$' -fuzztime $(FUZZTIME) -fuzz
# $(call tagged,TAG) selects the tests that only TAG builds, and their packages.
tagged_files = $(shell grep -rl '^//go:build $(1)$$' test)
tagged = -tags $(1) -run "^($$(sed -n 's/^func \(Test[A-Za-z0-9_]*\)(t .*/\1/p' $(tagged_files) | paste -sd'|'))$$" \
	$(addprefix ./,$(call slowest_first,$(sort $(dir $(tagged_files)))))
# So that no core idles while the last package runs.
SLOWEST = test/remote/ test/parity/ test/containers/ test/sessions/ test/inherit/
slowest_first = $(filter $(1),$(SLOWEST)) $(filter-out $(SLOWEST),$(1))
ENSURE = test/envs/ensure
LINT = .cache/envs/lint/bin
FUZZTIME ?= 10s
# A cache that checkouts share would report files of the other one.
export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/golangci-lint

.PHONY: build programs demo test backend-envs test-backends test-packages test-macos test-matrix test-generated test-chaos test-scale test-remote test-sweep test-minimal fuzz bench lint clean

build: programs
	packaging/build-agents '$(VERSION)' bin/agents

# Without the agents for other kinds of host.
programs:
	packaging/build-programs '$(VERSION)' bin

demo: programs
	$(ENSURE) new moto
	examples/demo/run

# Needs only what the README names.
test:
	$(ENSURE) old new moto
	$(GOTEST) ./...

backend-envs:
	$(ENSURE) old new moto core-2.20 kube py3.7 py3.8 sdks keystone awscli launchers docker $(addprefix bare-,$(shell $(ENSURE) --cores))

# The tests that only the "backends" tag builds. They need root, git history, micromamba and the packages in .ci/run.
test-backends: backend-envs
	$(ENSURE) release
	$(GOTEST) $(call tagged,backends)

# Builds every package for both architectures, and installs them. It needs root and rpm.
test-packages:
	$(ENSURE) old
	$(GOTEST) $(call tagged,packages)

# Vets the programs for macOS, with all that they import, and builds their wheels and tarballs.
test-macos: export CGO_ENABLED = 0
test-macos:
	for arch in $(ARCHES); do \
		GOOS=darwin GOARCH=$$arch sh -c 'go vet -trimpath $$(go list -deps ./cmd/... | grep ^turbod/)' || exit; \
	done
	go test -vet=off -count=1 -timeout 30m -tags packages -run TestPackagesForMacOS ./test/install

test-matrix:
	MATRIX="$(MATRIX)" $(GOTEST) -p 1 -tags matrix -run Matrix -v ./test/parity ./test/cache ./test/templates ./test/unforked

test-generated:
	$(ENSURE) new
	GENERATED_PLAYBOOKS=$${GENERATED_PLAYBOOKS:-500} $(GOTEST) -run Generated -v ./test/unforked

test-chaos:
	CHAOS_CALLS=20000 CHAOS_ROUNDS=10 $(GOTEST) -v ./test/chaos

# What other tests do, but thousands of times or in every combination. It needs root.
test-scale:
	$(ENSURE) old new kube
	$(GOTEST) $(call tagged,scale)

# "turbod run --ssh" and --containers at full size: the whole parity suite, 5,000 calls of chaos, 200 hosts. It needs root.
test-remote:
	$(ENSURE) old new moto kube py3.7
	REMOTE_FULL=1 go test -vet=off -count=1 -timeout 120m -tags backends,matrix -run 'EveryWayOverTheLink|EveryGroupInContainers|PortableBuild' ./test/parity
	REMOTE_FULL=1 $(GOTEST) -tags backends ./test/remote ./test/inherit
	REMOTE_FULL=1 $(GOTEST) -tags backends -run OverTheLink ./test/unforked

# It needs root. test/sweep/doc.go lists its variables.
test-sweep:
	$(ENSURE) sdks
	$(GOTEST) -tags sweep -v ./test/sweep

# The README's two commands, in a new Debian root that holds only what it names. It needs root and debootstrap.
test-minimal:
	test/minimal/run demo test

fuzz:
	$(FUZZ) FuzzRead ./protocol
	$(FUZZ) FuzzParse ./protocol/ansiballz
	$(FUZZ) FuzzParse ./protocol/settings
	$(FUZZ) FuzzRead ./daemon/store
	$(FUZZ) FuzzAgent ./link

bench: programs
	$(ENSURE) old new core-2.20 moto kube debops release
	TURBOD_BIN=$(CURDIR)/bin go run ./test/bench $(BENCH)

# As the tests build the programs, so that each package is compiled once.
lint fuzz: export CGO_ENABLED = 0

lint:
	$(ENSURE) lint
	test -z "$$(gofmt -l $(filter-out bin/ build/ dist/,$(wildcard */)) | tee -a /dev/stderr)"
	$(LINT)/golangci-lint run
	cd test/vcsim && $(CURDIR)/$(LINT)/golangci-lint run
	$(LINT)/ruff check
	$(LINT)/ruff format --check
	$(LINT)/mypy

clean:
	rm -rf bin build dist

include packaging/dist.mk
