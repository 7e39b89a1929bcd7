name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm # .ci/run installs Debian's packages
    timeout-minutes: 90
    env:
      PIP_NO_CACHE_DIR: "1" # PyTorch's CUDA libraries leave little room
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2 # for Python 3.10
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  # What differs between systems, as installed on a lab's recording machine.
  recording-machine:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2022, macos-15, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - if: runner.os == 'Windows' # which has only OpenGL 1.1 here, so Kivy draws through Direct3D
        run: echo KIVY_GL_BACKEND=angle_sdl2 >> "$GITHUB_ENV"
      - run: pip install -c constraints.txt -e ".[tobii]" pytest
      - run: gaze doctor
      - run: python -m pytest @tests/systems/selection.txt
      - if: matrix.system != 'macos-15-intel' # for which there is no PyTorch
        run: gaze demo
