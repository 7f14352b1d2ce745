"""A GMM model that the user trained with Kaldi's own scripts: its phone list and feature options."""

import re
from collections.abc import Collection
from pathlib import Path

from pydantic import ValidationError

from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.tables import read_lines, read_records
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.recogniser import FeatureTransform
from phonolid.kaldi.archives import read_matrix

_MFCC_OPTIONS = {
    "sample-frequency": ("sample_rate", "16000"),
    "num-ceps": ("cepstra", "13"),
    "num-mel-bins": ("mel_bins", "23"),
    "low-freq": ("low_hz", "20"),
    "high-freq": ("high_hz", "0"),
    "frame-length": ("frame_ms", "25"),
    "use-energy": ("use_energy", "true"),
}
_FIXED_OPTIONS = {"frame-shift": "10", "window-type": "povey", "cepstral-lifter": "22", "htk-compat": "false"}
_HARMLESS_OPTIONS = {"dither", "allow-downsample", "allow-upsample", "snip-edges", "energy-floor"}
_SILENCE_NAMES = {"sil", "sp", "spn", "nsn", "lau", "noise", "laughter", "pau", "oov", "<oov>", "<sil>"}
OPTION_FILES = ("cmvn_opts", "delta_opts", "splice_opts", "final.mat")


def read_options(path: Path) -> dict[str, str]:
    """`--name=value` options, as Kaldi's configuration files hold them. A missing file sets none."""
    options = {}
    for number, line in read_lines(path) if path.exists() else ():
        for word in re.sub(r"\s*=\s*", "=", line.partition("#")[0]).split():
            if not word.startswith("--"):
                raise PhonolidError(f"{path}:{number}: '{word}' is not an option. Write --name=value.")
            name, _, value = word[2:].partition("=")
            options[name.replace("_", "-").lower()] = value.strip("'\"").lower() or "true"
    return options


def feature_settings(folder: Path, mfcc_conf: Path) -> FeatureSettings:
    if not mfcc_conf.is_file():
        raise PhonolidError(
            f"{mfcc_conf} does not exist. Name the file of MFCC options that the model was trained with."
        )
    options, cmvn = read_options(mfcc_conf), read_options(folder / "cmvn_opts")
    refuse(
        [
            f"{mfcc_conf}: --{name}={value} is not supported. These are: {', '.join(_MFCC_OPTIONS)}."
            for name, value in options.items()
            if name not in _MFCC_OPTIONS and name not in _HARMLESS_OPTIONS and _FIXED_OPTIONS.get(name) != value
        ]
    )
    fields = {field: options.get(name, default) for name, (field, default) in _MFCC_OPTIONS.items()}
    fields["normalise"] = "mean_variance" if cmvn.get("norm-vars") == "true" else "mean"
    if cmvn.get("norm-means") == "false":
        fields["normalise"] = "none"
    try:
        return FeatureSettings.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise PhonolidError(f"{mfcc_conf}: {' '.join(map(str, first['loc']))} {first['msg']}.") from None


def feature_transform(folder: Path, cepstra: int) -> FeatureTransform:
    if not (folder / "final.mat").exists():
        return FeatureTransform.deltas(cepstra, int(read_options(folder / "delta_opts").get("delta-order", 2)))
    splice, matrix = read_options(folder / "splice_opts"), read_matrix(folder / "final.mat")
    left, right = (int(splice.get(f"{side}-context", 4)) for side in ("left", "right"))
    if matrix.shape[1] - cepstra * (left + right + 1) not in (0, 1):
        raise PhonolidError(
            f"{folder}/final.mat does not fit {cepstra} cepstra and splice_opts. Check the MFCC options."
        )
    return FeatureTransform(cepstra, left, right, matrix)


def loop_phones(path: Path, model_ids: Collection[int]) -> tuple[dict[str, int], list[str]]:
    """Ids by phone, and the silences. Of a phone's word-position variants, the loop uses the word-internal one."""
    names = {int(number): name for _, name, number in read_records(path) if number.isdigit()}
    if missing := sorted(set(model_ids) - set(names)):
        raise PhonolidError(f"{path} does not name the model's phone {missing[0]}. Give the model's own phones.txt.")
    ids: dict[str, int] = {}
    for number in sorted(
        model_ids, key=lambda n: (bool(re.search("_[BEIS]$", names[n])), not names[n].endswith("_I"), n)
    ):
        ids.setdefault(re.sub("_[BEIS]$", "", names[number]), number)
    ids = dict(sorted(ids.items(), key=lambda item: item[1]))
    return ids, [phone for phone in ids if phone.lower() in _SILENCE_NAMES]
