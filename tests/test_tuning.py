"""The fast path of fine-tuning gives what transformers' own layers give."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

import standins
from emofuse.errors import UserError
from emofuse.extractors.base import Examples, construct
from emofuse.extractors.text import frozen_states, packing, tuner
from emofuse.extractors.text.mixed_precision import ByteDropout, MasterWeights
from emofuse.extractors.text.passages import turns
from emofuse.extractors.text.tuning import Tuned, prepare_tuner
from emofuse.hardware import Runtime
from emofuse.settings.extraction import TuningSettings
from test_extractors import run
from test_other_models import TEXT_MODELS, another

DIALOGUES = [["sad", "very very happy", "rage today"], ["joy"], ["very " * 30, "tears"], ["very sad"], ["glad joy"]]
BERTS = {"Bert": {}, "Roberta": {"pad_token_id": 0}, "Electra": {"embedding_size": 16}}


def labelled(context):
    dialogues = [turns([("", text) for text in dialogue], context) for dialogue in DIALOGUES]
    return [(turn, "ab"[turn.position % 2]) for dialogue in dialogues for turn in dialogue]


def tunable(folder, kind="Bert", precision="float32", **config):
    model = standins.text(folder / "model", kind, **({"initializer_range": 0.2} | config))
    return replace(another("xlmr", model, "_tuned"), fitted=folder / "fitted", runtime=Runtime("cpu", precision))


@pytest.mark.parametrize("context", ["past", "both"])
@pytest.mark.parametrize("kind", BERTS)
def test_packed_passages_get_the_stock_models_states_and_gradients(tmp_path, monkeypatch, kind, context):
    monkeypatch.setitem(packing.BLOCK_TOKENS, "cpu", 16)
    parts = tunable(tmp_path, kind, **BERTS[kind])
    ours = prepare_tuner(parts, Examples(labelled(context), [], TuningSettings(frozen_layers=1, context=context)))
    stock, passages, expected = transformers.AutoModel.from_pretrained(parts.weights), [], []
    for passage, _ in ours.train:
        allowed = [[key <= query or context == "both" for key in passage.turns] for query in passage.turns]
        expected.append(stock(torch.tensor([passage.ids]), torch.tensor([[allowed]])).last_hidden_state[0])
        passages.append(passage)
    states, direction = ours.layers.read(passages), torch.randn(32)
    torch.testing.assert_close(states, torch.cat(expected), atol=1e-4, rtol=1e-4)
    for each in (states, torch.cat(expected)):
        (each @ direction).square().mean().backward()
    for name, weight in ours.layers.master.weights.items():
        torch.testing.assert_close(weight.grad, stock.get_parameter(name).grad, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
@pytest.mark.parametrize("context", ["none", "past"])
def test_frozen_layers_run_once_and_the_features_are_those_of_a_whole_pass(tmp_path, monkeypatch, context, precision):
    monkeypatch.setitem(standins.SMALL, "num_hidden_layers", 4)
    parts, clips = tunable(tmp_path, precision=precision), labelled(context)
    examples = Examples(clips[:5], clips[5:], TuningSettings(frozen_layers=3, context=context, learning_rate=0.01))
    Tuned.fit(parts, examples)
    extractor, inputs = construct(parts), [turn for turn, _ in clips]
    with monkeypatch.context() as patch:
        patch.setattr(extractor.model.embeddings, "forward", None)
        remembered = run(extractor, *inputs)
        if precision != "int8":  # which measures its layers on a sample
            patch.setattr(type(extractor.model), "forward", None)
            Tuned.fit(replace(parts, fitted=tmp_path / "another fold"), replace(examples, train=clips[1:5]))
    frozen_states.latest.clear()
    for ours, whole in zip(remembered, run(construct(parts), *inputs), strict=True):
        np.testing.assert_array_equal(ours, whole)
    assert {path.name for path in parts.fitted.iterdir()} == {"encoder.safetensors", "tuning.json"}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("kind", TEXT_MODELS)
def test_another_model_learns_between_its_frozen_and_dropped_layers(tmp_path, kind, precision):
    parts, clips = tunable(tmp_path, kind, precision, **TEXT_MODELS[kind]), labelled("none")
    settings = TuningSettings(epochs=20, frozen_layers=1, dropped_layers=1, learning_rate=0.01)
    assert max(prepare_tuner(parts, Examples(clips, clips, settings)).run()) > 0.85
    assert all(".1." in name for name in load_file(parts.fitted / "encoder.safetensors"))


def test_the_features_come_from_below_the_dropped_layers(tmp_path):
    parts, clips = tunable(tmp_path), labelled("none")
    Tuned.fit(parts, Examples(clips, [], TuningSettings(dropped_layers=1, learning_rate=0.01)))
    stock = transformers.AutoModel.from_pretrained(parts.weights).requires_grad_(False)
    assert not stock.load_state_dict(load_file(parts.fitted / "encoder.safetensors"), strict=False).unexpected_keys
    ids = transformers.AutoTokenizer.from_pretrained(parts.weights)("sad", return_tensors="pt")
    expected = stock(**ids, output_hidden_states=True).hidden_states[2][0]
    np.testing.assert_allclose(run(construct(parts), clips[0][0])[0], expected, atol=3e-3)
    with pytest.raises(UserError, match="has 3 layers, and none is left to tune"):
        Tuned.fit(parts, Examples(clips, [], TuningSettings(frozen_layers=2, dropped_layers=1)))


def test_the_mean_of_the_second_halfs_weights_is_kept_unless_an_epoch_scores_better(tmp_path, monkeypatch):
    monkeypatch.setattr(tuner, "AVERAGE_EVERY", 1)
    parts, clips, step = tunable(tmp_path), labelled("none"), tuner.Tuner.step
    name, history = "encoder.layer.2.output.dense.weight", []

    def recorded(self, *arguments):
        step(self, *arguments)
        history.append(self.layers.master.weights[name].detach().clone())

    monkeypatch.setattr(tuner.Tuner, "step", recorded)
    for scores, kept in (([0.1, 0.2, 0.3, 0.4, 0.5], slice(-2, None)), ([0.1, 0.6, 0.3, 0.4, 0.5], slice(-3, -2))):
        monkeypatch.setattr(tuner.Tuner, "_dev_score", iter(scores).__next__)
        Tuned.fit(parts, Examples(clips, clips, TuningSettings(epochs=4, learning_rate=0.01)))
        saved = load_file(parts.fitted / "encoder.safetensors")[name]
        torch.testing.assert_close(saved.float(), torch.stack(history[kept]).mean(0), atol=5e-4, rtol=0)


def test_a_step_in_several_passes_has_the_gradient_of_one(tmp_path, monkeypatch):
    parts, gradients = tunable(tmp_path, precision="bfloat16", hidden_dropout_prob=0.0), []
    for tokens in (1000, 8):
        monkeypatch.setitem(tuner.PASS_TOKENS, "cpu", tokens)
        ours = prepare_tuner(parts, Examples(labelled("both"), [], TuningSettings(context="both")))
        ours.step(ours.train, 0, 10)
        gradients.append(torch.cat([weight.grad.flatten() for weight in ours.weights]))
    assert torch.cosine_similarity(*gradients, 0) > 0.999


def test_master_weights_keep_steps_that_bfloat16_would_round_away():
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(layer.weight)
    master = MasterWeights(dict(layer.named_parameters()), torch.bfloat16)
    layer.bfloat16()
    optimiser = torch.optim.SGD(master.weights.values(), 1 / 1024)
    for _ in range(128):
        optimiser.zero_grad()
        layer(torch.ones(1, dtype=torch.bfloat16)).backward()
        optimiser.step()
        master.update_layers()
    assert layer.weight.item() == 1 - 128 / 1024


def test_byte_dropout_drops_its_share_at_every_place_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = ByteDropout(0.1), torch.ones(50_000, 8)
    dropped = dropout(ones)
    np.testing.assert_allclose((dropped == 0).float().mean(0), 0.1, atol=0.007)
    assert dropped.mean() == pytest.approx(1, abs=0.002)
    assert dropout.eval()(ones) is ones
