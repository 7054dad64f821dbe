"""The networks against the papers' equations, worked out in numpy."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy.special import softmax

from emofuse.models.attention import PAIRS, CrossAttention
from emofuse.models.config import Input, ModelConfig
from emofuse.models.context import DialogueContext, Threads
from emofuse.models.encoders import BiLstm, SpectrogramCnn, TextCnn
from emofuse.models.mnn import Mnn
from emofuse.models.network import Batch, Network
from emofuse.models.optimiser import AdamW
from emofuse.models.sequences import Sequence
from emofuse.settings.model import fusion_names

LENGTHS = {"video": [5, 2], "audio": [1, 4], "text": [3, 5]}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def sequence(lengths, width=8, steps=5):
    return Sequence.of(torch.randn(len(lengths), steps, width), torch.arange(steps) < torch.tensor(lengths)[:, None])


def array(tensor):
    return tensor.detach().numpy()


def test_six_pairs_follow_equations_2_to_7():
    inputs = {modality: sequence(lengths) for modality, lengths in LENGTHS.items()}
    layer = CrossAttention(list(PAIRS["both"]), 8, residual=False)
    assert len(set(layer.pairs)) == 6
    for (asking, asked), result in zip(layer.pairs, layer(inputs)[0], strict=True):
        for clip in range(2):
            a, v = (array(inputs[m].steps[clip, : LENGTHS[m][clip]]) for m in (asking, asked))
            query, key, value = (
                a @ array(layer.query[asking].weight).T,
                v @ array(layer.key[asked].weight).T,
                v @ array(layer.value[asked].weight).T,
            )
            alpha = np.exp(query @ key.T) / np.exp(query @ key.T).sum(1, keepdims=True)
            np.testing.assert_allclose(array(result.steps[clip, : len(a)]), alpha @ value, atol=1e-5)


def test_the_ablations_pairs_are_the_papers():
    names = {key: [a[0].upper() + b[0].upper() for a, b in pairs] for key, pairs in PAIRS.items()}
    assert (names["forward"], names["reverse"]) == (["AV", "AT", "VT"], ["VA", "TA", "TV"])


def table_1():
    return Mnn(ModelConfig("mnn", (), {"audio": 49, "text": 1611}, 7, sizes="table1")).eval()


def test_the_mnn_has_table_1s_sizes():
    model = table_1()
    shapes = {
        n: [tuple(m.weight.shape[::-1]) for m in c if isinstance(m, torch.nn.Linear)]
        for n, c in model.components.items()
    }
    assert shapes["text"] == [(1611, 500), (500, 200), (200, 50), (50, 7)]
    assert shapes["audio"] == [(49, 50), (50, 20), (20, 7)]
    assert shapes["bimodal"] == [(898, 300), (300, 200), (200, 50), (50, 7)]
    assert (model.project.in_features, model.output.in_features, model.output.out_features) == (1611 + 49, 21, 7)


def test_the_mnn_follows_equations_12_16_and_20():
    model, inputs = table_1(), {"audio": sequence([1], 49, 1), "text": sequence([1], 1611, 1)}

    def dense(layer, values):
        return values @ array(layer.weight).T + array(layer.bias)

    vectors = {name: array(value.steps[:, 0]) for name, value in inputs.items()}
    vectors["bimodal"] = dense(model.project, np.hstack([vectors["text"], vectors["audio"]]))
    directives = []
    for name, values in vectors.items():
        *hidden, last = [layer for layer in model.components[name] if isinstance(layer, torch.nn.Linear)]
        for layer in hidden:
            values = np.maximum(dense(layer, values), 0)
        directives.append(softmax(dense(last, values), 1))
    np.testing.assert_allclose(array(model(inputs, None)[0]), dense(model.output, np.hstack(directives)), atol=1e-5)


def test_a_specialised_layer_sees_only_its_component():
    model, inputs = table_1(), {"audio": sequence([1], 49, 1), "text": sequence([1], 1611, 1)}
    before, after = model.directives(inputs, None), model.directives(inputs | {"audio": sequence([1], 49, 1)}, None)
    assert {name for name in before if not torch.equal(before[name], after[name])} == {"audio", "bimodal"}


@pytest.mark.parametrize(
    ("body", "fusion", "attention"),
    [("mnn", "concat", "none"), *(("fusion", f, a) for f in fusion_names() for a in PAIRS)],
)
def test_padding_and_absent_input_are_never_read_and_a_lone_modality_is(body, fusion, attention):
    streams = tuple(Input(name, name, "linear", 6) for name in LENGTHS)
    model = Network(ModelConfig(body, streams, dict.fromkeys(LENGTHS, 8), 3, fusion, attention, probes=False)).eval()
    inputs = {"video": sequence([5, 2, 0, 0], 6), "audio": sequence([1, 0, 3, 0], 6), "text": sequence([3, 0, 0, 2], 6)}
    for timing in model.timing:
        torch.nn.init.normal_(timing.weight)

    def logits(change):
        return model(Batch([Sequence(s.steps + change(s), s.weights) for s in inputs.values()], None))[0]

    plain = logits(lambda s: 0)
    torch.testing.assert_close(logits(lambda s: 50.0 * ~s.mask[..., None]), plain)
    assert (logits(lambda s: torch.randn_like(s.steps)) != plain).any(1).all()
    for clip in range(4):  # alone, with no more padding than one masked step
        lengths = [max(int(s.mask[clip].sum()), 1) for s in inputs.values()]
        alone = [Sequence(*(part[[clip], :n] for part in s)) for s, n in zip(inputs.values(), lengths, strict=True)]
        torch.testing.assert_close(model(Batch(alone, None))[0][0], plain[clip])


def test_the_bilstm_equals_torchs_own_on_unpadded_input():
    ours, theirs, words = BiLstm(8, 128, 0), torch.nn.LSTM(8, 64, bidirectional=True), sequence([3, 5])
    theirs.load_state_dict(ours.ahead.state_dict() | {f"{k}_reverse": v for k, v in ours.back.state_dict().items()})
    torch.testing.assert_close(ours(words).steps[0, :3], theirs(words.steps[0, :3])[0])


def test_the_cnns_have_the_papers_filters():
    def filters(model):
        return [
            (m.out_channels, m.kernel_size[0], m.stride[0]) for m in model.modules() if isinstance(m, torch.nn.Conv2d)
        ]

    text, image = TextCnn(300, 1611, 0), SpectrogramCnn(32, 256, 0)
    assert filters(text) == [(40, 3, 2), (100, 4, 2), (150, 4, 2)]
    assert filters(image) == [(64, 3, 1), (128, 3, 1), (128, 3, 1)]
    assert text(sequence([3, 70], 300, 70)).steps.shape == (2, 1, 1611)
    assert image(sequence([3, 9], 32, 9)).steps.shape == (2, 1, 256)
    assert image(sequence([3, 70], 32, 70)).mask.tolist() == [[True, False, False], [True] * 3]


@pytest.mark.parametrize(("direction", "reached"), [("none", [2]), ("past", [2, 3]), ("both", [0, 1, 2, 3])])
def test_context_reaches_only_the_turns_that_it_may(direction, reached):
    layer, turns = DialogueContext(8, direction), torch.randn(6, 8)
    threads = Threads(torch.tensor([[0, 1, 2, 3], [4, 5, -1, -1]]), torch.tensor([[0, 2], [1, 3], [4, -1], [5, -1]]))
    changed = turns.index_add(0, torch.tensor([2]), torch.ones(1, 8))
    assert (layer(turns, threads) != layer(changed, threads)).any(1).nonzero().flatten().tolist() == reached


def test_the_optimiser_equals_torchs_class():
    torch.manual_seed(0)
    ours, inputs = torch.nn.Sequential(torch.nn.Conv1d(3, 4, 2), torch.nn.Linear(4, 2)), torch.randn(6, 3, 5)
    theirs = deepcopy(ours)
    optimiser, reference = (
        AdamW(list(ours.parameters()), 0.01, 0.1),
        torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1),
    )
    for _ in range(5):
        optimiser.step(ours(inputs).square().sum())
        reference.zero_grad()
        theirs(inputs).square().sum().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
