# A tag such as v0.2.0 makes a pre-release with the card image, its Imager manifest and an aarch64 wheel.
# It stays one until someone has booted the image on a board. A draft would not do: Imager cannot fetch from it.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  wheel:
    runs-on: ubuntu-24.04-arm
    container: python:3.13-trixie # The Python and the C library of Raspberry Pi OS.
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pip wheel --no-deps --wheel-dir dist .
      - name: Check that the tag is the package's version
        run: ls dist/fightcam-"${GITHUB_REF_NAME#v}"-*aarch64.whl
      - uses: actions/upload-artifact@v5
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  image:
    needs: wheel
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes dosfstools fdisk mtools xz-utils
      - run: scripts/image/build.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v5
        with:
          name: image
          path: dist/
          compression-level: 0
          if-no-files-found: error

  publish:
    needs: [test, wheel, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum fightcam-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --prerelease --verify-tag --generate-notes fightcam-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
