# Ferrule's tasks. CONTRIBUTING.md says what each one needs.

set positional-arguments

[private]
default:
    @just --list --unsorted

# Write deploy/crds, deploy/webhooks and the manual's generated pages from the code
generate:
    FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
    FERRULE_WRITE_WEBHOOKS=1 cargo test -p ferrule-admission --test manifests
    FERRULE_WRITE_MANUAL=1 cargo test -p ferrule --test manual generated

# Run rustfmt, clippy, buf, shellcheck and actionlint
lint:
    cargo fmt --check
    buf lint proto
    actionlint
    git grep -l -E '^(#!(/usr/bin/env bash|/bin/sh)|# shellcheck shell=sh)' | xargs shellcheck --external-sources --check-sourced
    cargo clippy --workspace --all-targets -- -D warnings

# Run the unit and end-to-end tests; arguments go to `cargo test`
test *args:
    cargo test --workspace "$@"

# Run the long fault tests; FERRULE_SEED repeats a run
faults *args:
    FERRULE_FAULTS=long FERRULE_E2E_TIMEOUT=300 cargo test --workspace --test faults -- "$@"

# Test beside the real Cluster API, CAPM3, cert-manager and Jaeger; arguments choose the suites
interop *suites:
    tests/interop/run "$@"

# Test the Helm chart; arguments choose the parts
chart *parts:
    cargo build
    tests/chart/run "$@"

# Test the images and manifests under a real kubelet, as root
pods:
    tests/pods/run

# Measure fleets against a real API server; arguments choose the runs
bench *args:
    tests/bench/run "$@"

# Measure host-selector alone
bench-placement:
    cargo bench -p ferrule-host-selector --bench placement

# Build the images, and push them if a registry is given
images registry="localhost":
    deploy/scripts/images "$1"

# Write clusterctl's release folder, for images in this registry, the chart and the command's archive
release registry="localhost" out="target/dist":
    deploy/scripts/provider "$2" "$1"
    deploy/scripts/chart "$2" "$1"
    deploy/scripts/archive "$2"
