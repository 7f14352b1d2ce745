"""From log-likelihoods to posteriors: priors, a narrower choice of languages, and `unknown`."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonolid.base.errors import PhonolidError, refuse, suggest
from phonolid.corpus.labels import respelt
from phonolid.models.scores import UNKNOWN, log_sum_exp

_AMPLE_SECONDS = 10.0
"""With less speech, the default odds of a background language fall as the square of its length. A few words spread
their evidence over many languages, and `unknown` would win for that reason alone."""
_LEAST_CHOSEN_PRIOR = 0.5
"""Whoever names some languages expects them at least half of the time."""


class Decision:
    def __init__(
        self,
        known: Sequence[str],
        unknown_prior: float,
        languages: Sequence[str] | None = None,
        closed_set: bool = False,
        priors: Mapping[str, float] | None = None,
    ) -> None:
        """`known` names the model's columns."""
        targets = [name for name in known if name != UNKNOWN]
        wanted = targets if languages is None else [respelt(name, targets) for name in languages]
        refuse(
            [f"The model has no language '{name}'. {suggest(name, targets)}" for name in wanted if name not in targets]
        )
        if not wanted:
            raise PhonolidError("The list of languages is empty. Name at least one.")
        chosen = [name for name in targets if name in wanted]
        natural = np.array([unknown_prior if name == UNKNOWN else (1 - unknown_prior) / len(targets) for name in known])
        self.answers = [*chosen, *[UNKNOWN] * (len(chosen) < len(known) and not closed_set)]
        # [answers, columns]: how each answer's likelihood mixes the model's.
        mixing = natural * [
            [name == answer or (answer == UNKNOWN and name not in chosen) for name in known] for answer in self.answers
        ]
        shares = mixing.sum(axis=1) / mixing.sum()
        if languages is not None and self.answers[-1] == UNKNOWN and shares[-1] > 1 - _LEAST_CHOSEN_PRIOR:
            shares = np.append(np.full(len(chosen), _LEAST_CHOSEN_PRIOR / len(chosen)), 1 - _LEAST_CHOSEN_PRIOR)
        shares = self._with_priors(shares, priors or {})
        self._needs_ample_speech = (np.array(known) == UNKNOWN) & (UNKNOWN not in map(str.casefold, priors or ()))
        with np.errstate(divide="ignore"):
            self.log_priors = np.log(shares)
            self._log_mixing = np.log(mixing / mixing.sum(axis=1, keepdims=True))

    def log_likelihoods(self, scores: np.ndarray) -> np.ndarray:
        """From [..., columns] to [..., answers]."""
        return log_sum_exp(scores[..., None, :] + self._log_mixing)

    def posteriors(self, scores: np.ndarray, seconds: float = _AMPLE_SECONDS) -> dict[str, float]:
        discount = 2 * np.log(min(seconds / _AMPLE_SECONDS, 1)) * self._needs_ample_speech
        joint = self.log_likelihoods(scores + discount) + self.log_priors
        values = np.exp(joint - log_sum_exp(joint))
        return {self.answers[n]: float(values[n]) for n in np.argsort(-values, kind="stable")}

    def _with_priors(self, shares: np.ndarray, priors: Mapping[str, float]) -> np.ndarray:
        """Answers that are not named share what is left."""
        priors = {respelt(name, self.answers): value for name, value in priors.items()}
        refuse(
            [
                f"A prior is given for '{name}', which is no answer. {suggest(name, self.answers)}"
                for name in priors
                if name not in self.answers
            ]
        )
        given = np.array([priors.get(name, 0.0) for name in self.answers])
        rest = shares * [name not in priors for name in self.answers]
        if not ((given >= 0) & (given < np.inf)).all() or (given.sum() > 1 + 1e-6 if rest.any() else not given.any()):
            raise PhonolidError(
                "Priors are probabilities: none below 0, and at most 1 in all. For example: de=0.5,en=0.3."
            )
        total = given + rest * max(1 - given.sum(), 0) / (rest.sum() or 1)
        return total / total.sum()
