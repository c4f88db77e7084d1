# On a tag: pushes the images and the chart to a registry, and attaches the clusterctl files, the
# chart, the command, the SBOMs and their checksums to a GitHub release. The repository needs:
#
#   variable  REGISTRY                              host and path, such as images.example.com/metal
#   secrets   REGISTRY_USERNAME, REGISTRY_PASSWORD  an account that may push there
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: release-${{ github.ref }}

defaults:
  run:
    # A login shell has micromamba's programs on its PATH.
    shell: bash --login -eo pipefail {0}

env:
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: kubernetes-client=1.34 kubernetes-helm=4
      - name: Check the settings, the tag and the chart
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY}"
          deploy/scripts/notes "$GITHUB_REF_NAME"
          tests/chart/run equality refusals

  images:
    needs: check
    # Each on its own kind of machine: an image takes its C library from the builder.
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - name: Install Podman
        run: command -v podman || { sudo apt-get update && sudo apt-get install --yes podman; }
      - name: Log in
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: podman login --username "$USERNAME" --password-stdin "${REGISTRY%%/*}" <<<"$PASSWORD"
      - name: Build and push the images
        env:
          ARCH: ${{ matrix.arch }}
        run: deploy/scripts/images "$REGISTRY" "$ARCH"

  command:
    needs: check
    # The oldest runners, since the command needs a C library as new as the builder's.
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - name: Install Rust
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"
      - name: Build the command
        run: deploy/scripts/archive dist
      - uses: actions/upload-artifact@v4
        with:
          name: command-${{ matrix.runner }}
          path: dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: [images, command]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: kubernetes-client=1.34 kubernetes-helm=4 syft=1
      - uses: actions/download-artifact@v4
        with: {pattern: command-*, merge-multiple: true, path: dist}
      - name: Log in
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        # Podman, Helm and Syft all read Docker's file.
        run: |
          podman login --authfile ~/.docker/config.json \
            --username "$USERNAME" --password-stdin "${REGISTRY%%/*}" <<<"$PASSWORD"
      - name: Join the architectures
        run: deploy/scripts/index "$REGISTRY" amd64 arm64 >dist/images.txt
      - name: Write the release's files
        run: |
          folder=$(deploy/scripts/provider "$RUNNER_TEMP" "$REGISTRY")
          cp "$folder"/* dist
          deploy/scripts/chart dist "$REGISTRY"
          deploy/scripts/sbom dist "$REGISTRY" amd64 arm64
          (cd dist && sha256sum -- *) >"$RUNNER_TEMP/SHA256SUMS"
          mv "$RUNNER_TEMP/SHA256SUMS" dist
      - name: Push the chart
        run: helm push "dist/ferrule-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          deploy/scripts/notes "$GITHUB_REF_NAME" >"$RUNNER_TEMP/notes.md"
          flags=(--verify-tag --title "$GITHUB_REF_NAME" --notes-file "$RUNNER_TEMP/notes.md")
          [[ $GITHUB_REF_NAME != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
