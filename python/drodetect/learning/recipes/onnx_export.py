"""From a torch module to the graph of a model file."""

import io
import warnings
from collections.abc import Sequence

import torch

from .svm import ONNX_OPSET


def export_graph(
    module: torch.nn.Module, example: torch.Tensor, outputs: Sequence[str] = ("score",)
) -> bytes:
    """`example` is a batch of features; the graph takes a batch of any size."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter keeps each recurrent layer as one ONNX operator, and takes a second.
        torch.onnx.export(
            module.cpu().eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=ONNX_OPSET,
            input_names=["features"],
            output_names=list(outputs),
            dynamic_axes={name: {0: "windows"} for name in ("features", *outputs)},
        )
    return graph.getvalue()
