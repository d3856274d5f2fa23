"""The GRU layer against torch's own, and the training loop."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from gnuradio.drodetect.decision.model import ModelInfo, load_model, save_model  # noqa: E402
from gnuradio.drodetect.errors import InputError  # noqa: E402
from gnuradio.drodetect.learning.recipes.gru_layer import GruLayer  # noqa: E402
from gnuradio.drodetect.learning.recipes.networks import GruAnet  # noqa: E402
from gnuradio.drodetect.learning.recipes.onnx_export import export_graph  # noqa: E402
from gnuradio.drodetect.learning.recipes.training_loop import Part, fit_network  # noqa: E402

FEATURES = np.random.default_rng(0).normal(size=(32, 61, 40)).astype(np.float32)
ROWS = np.arange(32)
OPTIONS = {"windows_a_class": 16, "patience_epochs": 5, "seed": 0, "say": print}


@pytest.mark.parametrize("context_size", [0, 3])
def test_the_gru_layer_has_torchs_states_and_gradients(context_size):
    torch.manual_seed(0)
    layer = GruLayer(5, 4, context_size).double()
    inputs = torch.randn(7, 2, 5 + context_size, dtype=torch.double, requires_grad=True)
    frames, context = inputs[..., :5], inputs[0, :, 5:]
    ours = layer.states(frames, context if context_size else None)
    stock = layer(torch.cat([frames, context.expand(7, -1, -1)], dim=2))[0]
    torch.testing.assert_close(ours, stock)
    outer, leaves = torch.randn_like(stock), [inputs, *layer.parameters()]
    found, expected = (
        torch.autograd.grad(states, leaves, outer, retain_graph=True) for states in (ours, stock)
    )
    torch.testing.assert_close(found, expected)


def test_an_exported_gru_anet_scores_each_window_alone_in_a_batch_of_any_size(tmp_path):
    torch.manual_seed(0)
    network = GruAnet(2, width=4).eval()  # Its context has 8 values.
    graph = export_graph(network, torch.zeros(1, 61, 40))
    save_model(graph, ModelInfo("gru-anet", "audio", {}), tmp_path / "m.onnx")
    features = FEATURES.copy()
    features[1] = np.nan
    with torch.no_grad():
        expected = network(torch.from_numpy(features)).numpy()
    for count in (1, 2, 7, 8, 32):
        found = load_model(tmp_path / "m.onnx").outputs(features[:count])["score"]
        sound = ROWS[:count] != 1
        np.testing.assert_allclose(found[sound], expected[:count][sound], atol=1e-6)


def test_training_stops_early_and_keeps_the_best_epoch():
    parts = Part(FEATURES, ROWS, ROWS % 2), Part(FEATURES, ROWS, 1 - ROWS % 2)
    fitted = fit_network("dnn", *parts, max_epochs=None, **OPTIONS)
    first = fit_network("dnn", *parts, max_epochs=1, **OPTIONS)
    assert (fitted.converged, first.converged) == (True, False)
    assert len(fitted.curve["validation_loss"]) == 6
    np.testing.assert_array_equal(fitted.scores(parts[1]), first.scores(parts[1]))


def test_an_epoch_holds_as_many_of_each_class():
    part, drawn = Part(FEATURES, ROWS, (ROWS < 4).astype(int)), set()

    def watched(rows, rng):
        assert sorted(rows)[:4] == [0, 1, 2, 3] and len(set(rows)) == len(rows) == 8
        drawn.update(rows)
        return FEATURES[rows]

    options = OPTIONS | {"windows_a_class": 4, "augment": watched}
    fit_network("dnn", part, part, max_epochs=3, **options)
    assert len(drawn) > 8


def test_a_resumed_training_ends_as_an_unbroken_one(tmp_path):
    part, checkpoint, said = Part(FEATURES, ROWS, ROWS % 2), tmp_path / "checkpoint", []
    whole = fit_network("cnn", part, part, max_epochs=3, **OPTIONS)
    options = OPTIONS | {"checkpoint": checkpoint, "say": said.append}
    fit_network("cnn", part, part, max_epochs=1, **options)
    resumed = fit_network("cnn", part, part, max_epochs=3, **options)
    assert resumed.curve == whole.curve and len(said) == 3
    np.testing.assert_array_equal(resumed.scores(part), whole.scores(part))
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    with pytest.raises(InputError, match="damaged"):
        fit_network("cnn", part, part, max_epochs=3, **options)
