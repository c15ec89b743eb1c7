name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    # Debian, for its Chromium. Privileged, since the sandbox's tests create namespaces.
    container:
      image: node:20-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: apt-get update && apt-get install -y bubblewrap git-lfs
      - uses: temporalio/setup-temporal@v0
      - run: .ci/run
