# shellcheck shell=bash
# `source path.sh` puts Kaldi and `phonolid` on PATH. ./run.sh or utils/setup.sh installs them.
phonolid_root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)
if [ ! -x "$phonolid_root/.venv/bin/phonolid" ]; then
  echo "phonolid is not set up yet. Run $phonolid_root/utils/setup.sh first." >&2
fi
if [ -n "${KALDI_ROOT:-}" ]; then
  for phonolid_bin in "$KALDI_ROOT"/bin "$KALDI_ROOT"/tools/openfst/bin "$KALDI_ROOT"/src/*bin; do
    if [ -d "$phonolid_bin" ]; then PATH="$phonolid_bin:$PATH"; fi
  done
else
  PATH="$phonolid_root/.venv/kaldi/bin:$PATH"
fi
export PATH="$phonolid_root/.venv/bin:$PATH"
unset phonolid_root phonolid_bin
