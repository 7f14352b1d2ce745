import numpy as np

from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech
from phonolid.decoder.state_means import state_statistics
from phonolid.system.tokenizer import Counting, Tokenizer


def test_frames_are_shared_by_the_square_roots_of_their_likelihoods():
    found = state_statistics(np.log([[9.0, 1], [4, 4]]), np.array([[4.0], [10]]))
    np.testing.assert_allclose(found, [[0.75 + 0.5, 3 + 5], [0.25 + 0.5, 1 + 5]])


def test_a_tokenizer_gathers_them_only_when_asked_and_spans_add_up():
    random = np.random.default_rng(0)
    gmm = Gmm.from_parameters(np.ones(6), random.normal(size=(6, 2)), np.ones((6, 2)), np.arange(7))
    stay = np.full((2, 3), 0.5)
    recogniser = Recogniser(("a", "b"), (), (1, 2), np.ones(2), FeatureSettings(cepstra=2), None, stay, gmm)
    features = random.normal(size=(50, 2)).astype(np.float32)

    def blocks(means, *spans):
        tokenizer = Tokenizer(recogniser, Counting(means=means), recogniser.flat_grammar(), ("flat",))
        return tokenizer.tokenize([Speech(features, np.ones(50, bool), spans=spans)]).streams[0].first_order_stats

    assert blocks(False, slice(None)) == ()
    (whole,), (parts,) = blocks(True, slice(None)), blocks(True, slice(20), slice(20, 20), slice(20, None))
    np.testing.assert_allclose(parts.sum(axis=0), whole[0], atol=1e-4)
    np.testing.assert_allclose(whole[0].sum(axis=0), [50, *features.sum(axis=0)], atol=1e-4)
