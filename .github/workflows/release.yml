name: Release

# A tag such as v1.0.0 publishes. Started by hand, it stops before publishing.
on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An addon needs a glibc as new as the one it was built on, and this one has 2.28, as Node needs.
          - { target: linux-x64-gnu, os: ubuntu-24.04, image: 'almalinux:8' }
          - { target: linux-arm64-gnu, os: ubuntu-24.04-arm, image: 'almalinux:8' }
          - { target: linux-x64-musl, os: ubuntu-24.04, image: 'node:20-alpine' }
          - { target: linux-arm64-musl, os: ubuntu-24.04-arm, image: 'node:20-alpine' }
          - { target: darwin-x64, os: macos-15-intel }
          - { target: darwin-arm64, os: macos-15 }
          - { target: win32-x64-msvc, os: windows-2022 }
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4

      # Not `container:`, because actions cannot run inside Alpine on arm64.
      - name: Build and test in a container
        if: matrix.image
        env:
          IMAGE: ${{ matrix.image }}
        run: |
          docker run --rm --init --volume "$PWD:/src" --workdir /src "$IMAGE" sh -ec '
            if command -v apk; then
              apk add bash build-base curl
            else
              dnf module install -y nodejs:20 && dnf install -y gcc
            fi
            curl --proto "=https" -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
            npm run build -- --dist
            npm test -- __test__/platform
            npm run bundle
          '

      - uses: actions/setup-node@v4
        if: '!matrix.image'
        with:
          node-version: 20
      - name: Build and test
        if: '!matrix.image'
        shell: bash
        run: |
          rustup update stable
          npm run build -- --dist
          npm test -- __test__/platform
          npm run bundle

      - uses: actions/upload-artifact@v4
        with:
          name: build-${{ matrix.target }}
          path: |
            npm/terminal-mcp.${{ matrix.target }}.node
            npm/conpty
            dist/*.mcpb
          if-no-files-found: error

  publish:
    needs: [ci, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          pattern: build-*
          merge-multiple: true
          path: dist/built
      - run: node scripts/release.js dist/built/npm dist/release

      - name: Publish
        if: github.event_name == 'push'
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          GH_TOKEN: ${{ github.token }}
          npm_config_loglevel: notice
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json says $version." >&2
            exit 1
          fi
          registry=$(npm config get registry)
          npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"
          # Each step skips what is done, so the job can be run again after a failure.
          node scripts/publish.js dist/release
          gh release view "$GITHUB_REF_NAME" >/dev/null || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber dist/built/dist/*.mcpb
