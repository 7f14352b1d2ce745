"""From log-likelihoods to posteriors: priors, a narrower choice of languages, and `unknown`."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from phonolid.base.errors import PhonolidError, refuse
from phonolid.corpus.languages import language_hint, match_language, selects
from phonolid.models.scores import UNKNOWN, log_sum_exp
from phonolid.system.model import Model

Priors = Mapping[str, float] | Literal["equal"] | None
"""Probabilities for some answers, or "equal" to set aside the model's leaning towards some of its languages."""

_AMPLE_SECONDS = 10.0
"""With less speech, the default odds of `unknown` are discounted by a power of its length."""
_FULL_DISCOUNT = 2.0
_FEW_LANGUAGES, _MANY_LANGUAGES = 4, 14
_LEAST_CHOSEN_PRIOR = 2 / 3
"""Whoever names some languages expects them at least this often."""


class Decision:
    """The answers are the chosen languages, then `unknown`: a mixture of all the model's other columns."""

    def __init__(
        self,
        columns: Sequence[str],
        unknown_prior: float,
        languages: Sequence[str] | None = None,
        closed_set: bool = False,
        priors: Priors = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        """`weights` share out the languages' default prior. One that is not named weighs 1."""
        if isinstance(priors, str):
            if priors != "equal":
                raise PhonolidError(f"The priors '{priors}' are neither 'equal' nor like de=0.5,en=0.3.")
            priors = weights = None
        targets = [name for name in columns if name != UNKNOWN]
        chosen = targets if languages is None else _chosen(languages, targets)
        is_chosen, is_unknown = np.isin(columns, chosen), np.array(columns) == UNKNOWN
        natural = np.array([(weights or {}).get(name, 1.0) for name in columns]) * ~is_unknown
        natural = natural * (1 - unknown_prior) / natural.sum() + unknown_prior * is_unknown
        self._chosen, self._others = np.flatnonzero(is_chosen), np.flatnonzero(~is_chosen & (not closed_set))
        self._log_mixing = np.log(natural[self._others] / natural[self._others].sum())
        self.answers = [*chosen, *[UNKNOWN] * bool(len(self._others))]

        shares = natural[self._chosen]
        if len(self._others):
            others = natural[self._others].sum()
            most = shares.sum() * (1 - _LEAST_CHOSEN_PRIOR) / _LEAST_CHOSEN_PRIOR
            shares = np.append(shares, others if languages is None else min(others, most))
        given = _by_answer(priors or {}, self.answers)
        with np.errstate(divide="ignore"):
            self.log_priors = np.log(_with_priors(shares, given, self.answers))
        is_default = len(self._others) and UNKNOWN not in given
        self._discount_power = _discount_power(len(targets), languages is not None) if is_default else 0.0

    @classmethod
    def of(
        cls, model: Model, languages: Sequence[str] | None = None, closed_set: bool = False, priors: Priors = None
    ) -> Decision:
        return cls(model.system.languages, model.unknown_prior, languages, closed_set, priors, model.priors)

    def log_likelihoods(self, scores: np.ndarray) -> np.ndarray:
        """From [..., columns] to [..., answers]."""
        chosen = scores[..., self._chosen]
        if not len(self._others):
            return chosen
        return np.concatenate([chosen, log_sum_exp(scores[..., self._others] + self._log_mixing)[..., None]], axis=-1)

    def log_priors_at(self, seconds: float) -> np.ndarray:
        """With the discount for short speech, and not normalised."""
        log_priors = self.log_priors.copy()
        log_priors[-1] += self._discount_power * math.log(min(seconds / _AMPLE_SECONDS, 1))
        return log_priors

    def posteriors(self, scores: np.ndarray, seconds: float = _AMPLE_SECONDS) -> dict[str, float]:
        """From the likeliest answer down."""
        joint = self.log_likelihoods(scores) + self.log_priors_at(seconds)
        values = np.exp(joint - joint.max())
        order = np.argsort(-values, kind="stable")
        return dict(
            zip([self.answers[n] for n in order.tolist()], (values[order] / values.sum()).tolist(), strict=True)
        )


def _discount_power(targets: int, are_named: bool) -> float:
    """A few words spread their evidence over many languages, and `unknown`, which keeps its share whole, would win
    for that reason alone. Among few languages each has a share as large, so nothing needs correcting. Whoever names
    languages expects them, so `unknown` then has to wait for enough speech too.
    """
    if are_named:
        return _FULL_DISCOUNT
    return float(np.interp(targets, [_FEW_LANGUAGES, _MANY_LANGUAGES], [0, _FULL_DISCOUNT]))


def _chosen(languages: Sequence[str], targets: Sequence[str]) -> list[str]:
    """In the model's order. A language includes its locales, if the model has only those."""
    if not languages:
        raise PhonolidError("The list of languages is empty. Name at least one.")
    meant = {
        name: [match] if (match := match_language(name, targets)) else [t for t in targets if selects(name, t)]
        for name in languages
    }
    refuse([f"The model has no language '{name}'. {language_hint(name, targets)}" for name in meant if not meant[name]])
    wanted = set[str]().union(*meant.values())
    return [name for name in targets if name in wanted]


def _by_answer(priors: Mapping[str, float], answers: Sequence[str]) -> dict[str, float]:
    given: dict[str, float] = {}
    problems = []
    for name, value in priors.items():
        if (answer := match_language(name, answers)) is None:
            problems.append(f"A prior is given for '{name}', which is no answer. {language_hint(name, answers)}")
        elif answer in given:
            problems.append(f"Two priors are given for '{answer}'. Keep one.")
        else:
            given[answer] = value
    refuse(problems)
    return given


def _with_priors(shares: np.ndarray, priors: Mapping[str, float], answers: Sequence[str]) -> np.ndarray:
    """Answers that are not named share what is left."""
    given = np.array([priors.get(name, 0.0) for name in answers])
    rest = shares * [name not in priors for name in answers]
    if not ((given >= 0) & (given < np.inf)).all() or (given.sum() > 1 + 1e-6 if rest.any() else not given.any()):
        raise PhonolidError("Priors are probabilities: none below 0, and at most 1 in all. For example: de=0.5,en=0.3.")
    total = given + rest * max(1 - given.sum(), 0) / (rest.sum() or 1)
    return total / total.sum()
