#!/usr/bin/env bash
# Set up as ./run.sh does, and run the tests. Arguments go to pytest.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
utils/setup.sh dev
exec .venv/bin/python -m pytest "$@"
