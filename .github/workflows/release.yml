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
          # GitHub's Intel Macs end in 2027, so this is cross-compiled, and tested under Rosetta.
          - { target: darwin-x64, os: macos-15, node: x64, rust: x86_64-apple-darwin }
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
          architecture: ${{ matrix.node }}
      - name: Build and test
        if: '!matrix.image'
        shell: bash
        env:
          RUST_TARGET: ${{ matrix.rust }}
        run: |
          rustup update stable
          if [ -n "$RUST_TARGET" ]; then
            rustup target add "$RUST_TARGET"
            export CARGO_BUILD_TARGET=$RUST_TARGET
          fi
          npm run build -- --dist
          npm test -- __test__/platform
          npm run bundle
      - if: runner.os == 'macOS'
        run: codesign --verify --verbose npm/terminal-mcp.*.node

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
      # For npm's trusted publishing.
      id-token: write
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
      # Staging needs 11.15.
      - run: npm install --global npm@11 --loglevel=warn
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
          if [[ $(node -p 'JSON.stringify(require("./package.json").repository)') != *"$GITHUB_REPOSITORY"* ]]; then
            echo "npm needs \"repository\" in package.json to name $GITHUB_REPOSITORY." >&2
            exit 1
          fi
          # Each step skips what is done, so the job can be run again after a failure.
          if [ -n "$NPM_TOKEN" ]; then
            # Only a package that exists can trust this workflow, and a token can only stage.
            registry=$(npm config get registry)
            npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"
            node scripts/publish.js dist/release --stage
            echo "::notice::The packages are staged. Approve them on npm, the main one last."
          else
            node scripts/publish.js dist/release
          fi
          gh release view "$GITHUB_REF_NAME" >/dev/null || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber dist/built/dist/*.mcpb
