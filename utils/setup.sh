#!/usr/bin/env bash
# Make .venv, with phonolid, its recipe and Kaldi. Arguments are more extras to add, such as `dev` or `neural`.
set -euo pipefail
here=$(dirname -- "${BASH_SOURCE[0]}")
for python in ${PYTHON:+"$PYTHON"} "python$(<"$here/../.python-version")" python3 python3.15 python; do
  if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; then
    exec "$python" "$here/bootstrap.py" "$@"
  fi
done
echo "phonolid needs Python 3.14 or later. Install it, or set PYTHON to its path." >&2
exit 1
