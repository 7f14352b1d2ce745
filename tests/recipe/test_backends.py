import numpy as np

from phonolid.base import storage
from phonolid.recipe.config.load import load_experiment
from phonolid.recipe.plan import plan_recipe
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s7_backends import FitSystem


def test_the_back_end_learns_from_scorers_fitted_without_the_speaker(small, monkeypatch):
    monkeypatch.chdir(small)
    plan = plan_recipe(load_experiment(small / "small.yaml"), Sources())
    (system,) = (step for step in plan.steps if isinstance(step, FitSystem))
    rows, scorer = system.folds.read(), system.source
    store, labels = system.folds.count_store(rows), rows.labels(rows.scorer_mask)[1]
    speakers = np.array([name.rpartition("-")[0] for name in rows.names])
    for fold in (0, 1):
        tested = rows.folds == fold
        others = ~np.isin(speakers, speakers[tested])
        wanted = store.scores(scorer.settings.fit(store.batches(labels, others), 3), tested)
        np.testing.assert_array_equal(scorer.oof_scores()[tested], wanted)
    backend = storage.load(system.folder / "backend.zip")[1]
    tuned = system.backend.tuned(scorer.oof_scores(), rows.seconds, labels, rows.folds)
    for inputs, same in [(scorer.oof_scores(), True), (store.scores(scorer.scoring().scorer, labels >= 0), False)]:
        assert np.allclose(backend.gaussians.means, tuned.fit(inputs, None, labels, 3).gaussians.means) == same
