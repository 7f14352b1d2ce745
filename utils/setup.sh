#!/usr/bin/env bash
# Make .venv, with phonolid, its recipe and Kaldi. Arguments are more extras to add, such as `dev` or `neural`.
set -euo pipefail
for python in "${PYTHON:-python3}" python3.{13,12,11,14} python; do
  if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    exec "$python" "$(dirname -- "${BASH_SOURCE[0]}")/bootstrap.py" "$@"
  fi
done
echo "phonolid needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
exit 1
