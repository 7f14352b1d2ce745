"""A GMM model that the user trained with Kaldi's scripts: its phone list and feature options."""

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
_FIXED_OPTIONS = {
    "frame-shift": "10",
    "window-type": "povey",
    "cepstral-lifter": "22",
    "htk-compat": "false",
    "preemphasis-coefficient": "0.97",
    "raw-energy": "true",
    "remove-dc-offset": "true",
    "round-to-power-of-two": "true",
    "subtract-mean": "false",
    "vtln-map": "",
    "vtln-warp": "1",
}
"""The front end computes MFCC with Kaldi's default for each of these."""
_HARMLESS_OPTIONS = """allow-downsample allow-upsample blackman-coeff channel debug-mel dither energy-floor
max-feature-vectors min-duration output-format print-args snip-edges utt2spk verbose vtln-high vtln-low
write-utt2dur""".split()
_TRUTH_VALUES = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
_SILENCE_NAMES = {"sil", "sp", "spn", "nsn", "lau", "noise", "laughter", "pau", "oov", "<oov>", "<sil>"}
OPTION_FILES = ("cmvn_opts", "delta_opts", "splice_opts", "final.mat", "final.alimdl")


def model_file(folder: Path) -> Path:
    """A speaker-adapted `final.mdl` expects fMLLR features. Its `final.alimdl` is the model for unadapted ones."""
    return folder / ("final.alimdl" if (folder / "final.alimdl").exists() else "final.mdl")


def read_options(path: Path) -> dict[str, str]:
    """`--name=value` options, as Kaldi's configuration files hold them. A missing file sets none."""
    options = {}
    for number, line in read_lines(path) if path.exists() else ():
        for word in re.sub(r"\s*=\s*", "=", line.partition("#")[0]).split():
            if not word.startswith("--"):
                raise PhonolidError(f"{path}:{number}: '{word}' is not an option. Write --name=value.")
            name, equals, value = word[2:].partition("=")
            options[name.replace("_", "-").lower()] = value.strip("'\"").lower() if equals else "true"
    return options


def _meaning(value: str) -> float | str:
    """Kaldi reads `10` and `10.0` alike, and `true`, `t` and `1`."""
    try:
        return _TRUTH_VALUES[value] if value in _TRUTH_VALUES else float(value)
    except ValueError:
        return value


def _whole_numbers(path: Path, defaults: dict[str, int]) -> list[int]:
    """The value of each option in `defaults`. The file may hold no other."""
    options = read_options(path)
    refuse(
        [
            f"{path}: --{name}={value} is not supported. Give a whole number for any of {', '.join(defaults)}."
            for name, value in options.items()
            if name not in defaults or not value.isdecimal()
        ]
    )
    return [int(options.get(name, default)) for name, default in defaults.items()]


def feature_settings(folder: Path, mfcc_conf: Path) -> FeatureSettings:
    if not mfcc_conf.is_file():
        raise PhonolidError(
            f"{mfcc_conf} does not exist. Name the file of MFCC options that the model was trained with."
        )
    options, cmvn = read_options(mfcc_conf), read_options(folder / "cmvn_opts")
    refuse(
        [
            f"{mfcc_conf}: --{name}={value} is not supported. "
            f"Only these may differ from Kaldi's defaults: {', '.join(_MFCC_OPTIONS)}."
            for name, value in options.items()
            if name not in (*_MFCC_OPTIONS, *_HARMLESS_OPTIONS)
            and (name not in _FIXED_OPTIONS or _meaning(value) != _meaning(_FIXED_OPTIONS[name]))
        ]
    )
    fields = {field: options.get(name, default) for name, (field, default) in _MFCC_OPTIONS.items()}
    fields["normalise"] = "mean_variance" if _meaning(cmvn.get("norm-vars", "false")) else "mean"
    if not _meaning(cmvn.get("norm-means", "true")):
        fields["normalise"] = "none"
    try:
        return FeatureSettings.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise PhonolidError(f"{mfcc_conf}: {' '.join(map(str, first['loc']))} {first['msg']}.") from None


def feature_transform(folder: Path, cepstra: int) -> FeatureTransform:
    if not (folder / "final.mat").exists():
        order, window, kept = _whole_numbers(
            folder / "delta_opts", {"delta-order": 2, "delta-window": 2, "truncate": 0}
        )
        if not window:
            raise PhonolidError(f"{folder}/delta_opts: --delta-window is 0, and must be at least 1.")
        return FeatureTransform.deltas(min(kept or cepstra, cepstra), order, window)
    left, right = _whole_numbers(folder / "splice_opts", {"left-context": 4, "right-context": 4})
    matrix = read_matrix(folder / "final.mat")
    if matrix.shape[1] - cepstra * (left + right + 1) not in (0, 1):
        raise PhonolidError(
            f"{folder}/final.mat does not fit {cepstra} cepstra and splice_opts. Check the MFCC options."
        )
    return FeatureTransform(cepstra, left, right, matrix)


def loop_phones(path: Path, model_ids: Collection[int]) -> tuple[dict[str, int], list[str]]:
    """Ids by phone, and the silences. Of a phone's word-position variants, the loop uses the word-internal one."""
    names = {int(number): name for _, name, number in read_records(path) if number.isdigit()}
    if missing := sorted(set(model_ids) - set(names)):
        raise PhonolidError(
            f"{path} does not name the model's phone {missing[0]}. Give the phones.txt that it was trained with."
        )
    ids: dict[str, int] = {}
    for number in sorted(
        model_ids, key=lambda n: (bool(re.search("_[BEIS]$", names[n])), not names[n].endswith("_I"), n)
    ):
        ids.setdefault(re.sub("_[BEIS]$", "", names[number]), number)
    ids = dict(sorted(ids.items(), key=lambda item: item[1]))
    return ids, [phone for phone in ids if phone.lower() in _SILENCE_NAMES]
