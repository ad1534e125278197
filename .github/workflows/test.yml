# Tests duckherd on each system, and builds and tries that system's packages. It publishes nothing.
name: test

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # A Linux binary needs the glibc that built it, so the older Ubuntu builds it.
        include:
          - {runner: ubuntu-22.04, platforms: linux-x64}
          - {runner: ubuntu-22.04-arm, platforms: linux-arm64}
          - {runner: macos-15, platforms: "darwin-arm64,darwin-x64"}
          - {runner: windows-2025, platforms: win32-x64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: actions/setup-node@v5
        with:
          node-version: 22

      - name: Build the packages
        run: .ci/release --platform "${{ matrix.platforms }}" .dist
      - name: Install them with npm, and run a query
        run: |
          version=$(node -p 'require("./.dist/server.json").version')
          platform=$(node -p 'process.platform + "-" + process.arch')
          npm install --global --offline "./.dist/duckherd-$version.tgz" "./.dist/duckherd-$platform-$version.tgz"
          answer=$(duckherd query --standalone --format csv "SELECT 6 * 7 AS answer")
          [[ $answer == *42* ]]
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: .dist/duckherd-*
          include-hidden-files: true
          compression-level: 0

      - name: Test
        if: ${{ !cancelled() && runner.os != 'Windows' }}
        run: go test -timeout 45m ./...
      # The other tests assume a Unix shell and its paths.
      - name: Test on Windows
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: |
          go vet ./...
          go test ./persistence/system ./cmd/release
          go test -timeout 45m ./test -run Windows
