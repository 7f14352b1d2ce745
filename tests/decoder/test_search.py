"""The fused decoder, against enumeration of every path and against Kaldi."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from phonolid.decoder.forward_backward import ForwardBackward
from phonolid.decoder.viterbi import Viterbi
from phonolid.kaldi import decoding
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.lattices import lattice_counts
from phonolid.kaldi.workspace import workspace


def all_paths(loglikes, stay, grammar, scale):
    """Phones, their lengths and the log-weight of every path."""
    phones, states = stay.shape
    frames = len(loglikes)
    for count in range(1, frames // states + 1):
        for cuts in itertools.combinations(range(1, frames), count * states - 1):
            lengths = np.diff([0, *cuts, frames])
            for sequence in itertools.product(range(phones), repeat=count):
                visited = (np.array(sequence)[:, None] * states + np.arange(states)).ravel()
                loops = stay.ravel()[visited]
                acoustic = loglikes[np.arange(frames), np.repeat(visited, lengths)].sum()
                weight = (
                    scale * (acoustic + ((lengths - 1) * np.log(loops) + np.log(1 - loops)).sum())
                    + grammar[list(sequence)].sum()
                )
                yield sequence, lengths.reshape(count, states).sum(axis=1), weight


def random_loop(seed, phones, states, frames):
    random = np.random.default_rng(seed)
    loglikes = random.normal(-50, 2, (frames, phones * states)).astype(np.float32)
    return loglikes, random.uniform(0.2, 0.8, (phones, states)), np.log(random.dirichlet(np.ones(phones), 18))


@pytest.mark.parametrize(("states", "frames", "scale"), [(1, 5, 1.0), (2, 9, 0.3), (3, 10, 1.0)])
def test_viterbi_finds_the_best_path_for_every_grammar(states, frames, scale):
    loglikes, stay, grammars = random_loop(states, 3, states, frames)
    grammars[17, 1] = -np.inf
    paths = Viterbi(stay, grammars, scale).best_paths(loglikes)
    for n in (0, 15, 16, 17):  # both groups of lanes
        sequence, lengths, weight = max(all_paths(loglikes, stay, grammars[n], scale), key=lambda path: path[2])
        assert (paths[n].phones.tolist(), paths[n].frames.tolist()) == (list(sequence), lengths.tolist())
        assert paths[n].cost == pytest.approx(-weight, abs=1e-3)


@pytest.mark.parametrize(("states", "frames", "dropped"), [(1, 5, [0]), (2, 9, [1]), (3, 10, []), (1, 5, [0, 3])])
def test_expected_counts_equal_enumeration(states, frames, dropped):
    loglikes, stay, grammars = random_loop(frames, 4, states, frames)
    counted = ~np.isin(np.arange(4), dropped)
    paths = list(all_paths(loglikes, stay, grammars[0], 0.4))
    total = logsumexp([weight for *_, weight in paths])
    wanted = [np.zeros((counted.sum(),) * n) for n in (1, 2, 3)]
    for sequence, _, weight in paths:
        symbols = [counted[:phone].sum() for phone in sequence if counted[phone]]
        for n, table in enumerate(wanted, start=1):
            for at in range(len(symbols) - n + 1):
                table[tuple(symbols[at : at + n])] += np.exp(weight - total)
    assert wanted[2].sum() > 0.01
    for ours, theirs in zip(
        ForwardBackward(stay, grammars[0], 0.4, counted).expected_counts(loglikes, 3), wanted, strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize("frames", [0, 2])
def test_too_few_frames_give_no_phones(frames):
    loglikes, stay, grammars = random_loop(0, 4, 3, frames)
    assert len(Viterbi(stay, grammars, 1).best_paths(loglikes)[0].phones) == 0
    assert not ForwardBackward(stay, grammars[0], 1, np.ones(4, bool)).expected_counts(loglikes, 2)[1].any()


def test_a_long_search_keeps_its_precision():
    """Each frame favours its phone by less than float32 resolves at the size of the path's total."""
    wanted = np.random.default_rng(0).integers(4, size=20_000)
    loglikes = (0.01 * np.eye(4)[wanted] - 60).astype(np.float32)
    (path,) = Viterbi(np.full((4, 1), 0.5), np.zeros((1, 4)), 1).best_paths(loglikes)
    assert np.repeat(path.phones, path.frames).tolist() == wanted.tolist()
    assert path.cost == pytest.approx(20_000 * (59.99 + np.log(2)), rel=1e-6)


@pytest.fixture
def space(small, recogniser, utterances):
    with workspace() as space:
        for name in ("final.mdl", "tree"):
            space.link(name, small / "exp/small/recognisers/mono/model" / name)
        yield space


@pytest.mark.parametrize("scale", [1.0, 0.1])
def test_viterbi_equals_kaldi(space, recogniser, utterances, scale):
    grammar = np.log(np.random.default_rng(0).dirichlet(np.ones(len(recogniser.phones))))
    grammar[2] = -np.inf
    compile_graph(space, recogniser.kaldi_ids, grammar, scale)
    decoding.write_inputs(space, ((key, recogniser.inputs(features)) for key, features in utterances.items()))
    decoding.decode_best(space, scale, beam=1000)
    theirs = decoding.read_paths(space, list(utterances), recogniser.kaldi_ids)
    search = Viterbi(recogniser.self_loop_probs, grammar[None], scale)
    for features, path, cost in zip(
        utterances.values(), theirs, decoding.exact_costs(space, scale, False), strict=True
    ):
        (ours,) = search.best_paths(recogniser.forward(features).loglikes)
        assert (ours.phones.tolist(), ours.frames.tolist()) == (path.phones.tolist(), path.frames.tolist())
        assert ours.cost == pytest.approx(cost, abs=0.003 * scale * len(features))  # likelihoods are rounded


def test_lattice_counts_approach_the_exact_ones_as_beams_widen(space, recogniser, utterances):
    scale, features = 0.05, next(iter(utterances.values()))[:200]
    counted = np.array(recogniser.phones) != "sil"
    grammar = recogniser.flat_grammar()[0]
    exact = ForwardBackward(recogniser.self_loop_probs, grammar, scale, counted).expected_counts(
        recogniser.forward(features).loglikes, 3
    )
    compile_graph(space, recogniser.kaldi_ids, grammar, scale)
    decoding.write_inputs(space, [("u", recogniser.inputs(features))])
    gaps = []
    for beam in (2, 6, 25):
        decoding.generate_lattices(space, scale, 2 * beam, beam, determinize=False)
        (lattice,) = decoding.read_lattices(space, ["u"], scale)
        counts = lattice_counts(lattice, np.array(recogniser.kaldi_ids)[counted], 3)
        gaps.append([np.abs(ours - theirs).sum() / theirs.sum() for ours, theirs in zip(counts, exact, strict=True)])
    assert (np.diff(gaps, axis=0) < 0).all()
    assert max(gaps[-1]) < 1e-3 < min(gaps[0])
