"""Each fusion against its paper's equations, worked out in numpy or by torch's own layers."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from emofuse.models import fusion
from emofuse.models.fusions import lmf, mult
from emofuse.models.sequences import Sequence

WIDTH = 4


@pytest.fixture(autouse=True)
def exact():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def fuse(name, vectors, absent=()):
    layer = fusion.named(name)([WIDTH] * len(vectors))
    masks = [torch.full((len(v), 1), n not in absent) for n, v in enumerate(vectors)]
    given = [Sequence.of(torch.tensor(v[:, None]).float(), mask) for v, mask in zip(vectors, masks, strict=True)]
    result = layer(given).numpy()
    assert result.shape == (len(vectors[0]), layer.width)
    return layer, pytest.approx(result, abs=1e-5)


def inputs(count=3):
    return np.random.default_rng(0).normal(size=(count, 2, WIDTH))


def with_one(vectors):
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("concat", np.hstack),
        ("sum", lambda f: np.sum(f, 0)),
        ("average", lambda f: np.mean(f, 0)),
        ("hadamard", lambda f: np.prod(f, 0)),
    ],
)
def test_avaters_fusions_follow_section_4_5_and_skip_what_is_absent(name, formula):
    x = inputs()
    assert formula(x) == fuse(name, x)[1]
    layer, result = fuse(name, x, absent=[2])
    marks = [np.tile(layer.absent[2].numpy(), (2, 1))] if name == "concat" else []
    assert formula([*x[:2], *marks]) == result


def test_the_gated_unit_of_two_modalities_and_of_three():
    layer, result = fuse("gated", x := inputs(2))
    h_v, h_t = (np.tanh(own @ w.weight.numpy().T) for own, w in zip(x, layer.hidden, strict=True))
    z = expit(np.hstack(x) @ layer.gates.weight.numpy().T)
    assert z * h_v + (1 - z) * h_t == result
    layer, result = fuse("gated", x := inputs(3))
    terms = zip(x, layer.hidden, np.split(layer.gates.weight.numpy(), 3), strict=True)
    assert sum(expit(np.hstack(x) @ w_z.T) * np.tanh(own @ w.weight.numpy().T) for own, w, w_z in terms) == result


def test_tensor_fusion_is_the_outer_product_of_the_extended_embeddings():
    layer, result = fuse("tfn", x := inputs())
    z = [with_one(own @ w.weight.numpy().T) for own, w in zip(x, layer.embeddings, strict=True)]
    assert np.einsum("ni,nj,nk->nijk", *z).reshape(2, -1) == result


def test_low_rank_fusion_equals_the_full_weight_tensor_on_the_full_input_tensor():
    layer, result = fuse("lmf", x := inputs())
    factors = [np.c_[f.weight.numpy(), f.bias.numpy()].reshape(lmf.RANK, WIDTH, WIDTH + 1) for f in layer.factors]
    weight = np.einsum("rhi,rhj,rhk->hijk", *factors) / lmf.RANK
    assert np.einsum("hijk,ni,nj,nk->nh", weight, *map(with_one, x)) + layer.bias.numpy() == result


def test_mult_equals_its_equations_built_from_torchs_own_attention():
    def block(ours, target, source):
        width = target.shape[1]
        attention = torch.nn.MultiheadAttention(width, mult.HEADS)
        attention.in_proj_weight.copy_(torch.cat([ours.query.weight, ours.key.weight, ours.value.weight]))
        attention.in_proj_bias.copy_(torch.cat([ours.query.bias, ours.key.bias, ours.value.bias]))
        attention.out_proj.load_state_dict(ours.out.state_dict())
        own, other = ours.norm(target), ours.norm(source)
        adapted = ours.second_norm(attention(own, other, other)[0] + own)
        return ours.feed_forward(adapted) + adapted

    layer, lengths, steps = fusion.named("mult")([WIDTH] * 3), [5, 2, 3], torch.randn(3, 5, WIDTH)
    z = []
    for own, length, convolution in zip(steps, lengths, layer.convolutions, strict=True):
        waves = [
            [(np.sin, np.cos)[j % 2](i / 10_000 ** (j // 2 * 2 / WIDTH)) for j in range(WIDTH)] for i in range(length)
        ]
        z.append(convolution(own[:length].T).T * WIDTH**0.5 + torch.tensor(waves).float())
    expected = []
    for a in range(3):
        joined = torch.cat([block(layer.crossmodal[f"{b}>{a}"], z[a], z[b]) for b in range(3) if b != a], 1)
        expected.append(block(layer.memories[a], joined, joined)[-1])
    given = [Sequence.of(own[None], (torch.arange(5) < n)[None]) for own, n in zip(steps, lengths, strict=True)]
    torch.testing.assert_close(layer(given)[0], torch.cat(expected), atol=1e-5, rtol=1e-4)
