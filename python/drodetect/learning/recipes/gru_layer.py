"""A bidirectional GRU layer whose gates may also see one context vector for each window.

It computes what torch's own layer does, in about two thirds of the time on a CPU: both directions
share each step, the context is multiplied once, and so is the recurrent weights' gradient.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear


class GruLayer(nn.GRU):
    def __init__(self, inputs: int, width: int, context: int = 0) -> None:
        super().__init__(inputs + context, width, bidirectional=True)
        self._context_size = context

    def states(self, frames: Tensor, context: Tensor | None = None) -> Tensor:
        """[frames, windows, 2 width] from [frames, windows, inputs] and [windows, context]."""
        if torch.jit.is_tracing():
            return self._exported_states(frames, context)
        if frames.is_cuda:
            contexts = [] if context is None else [context.expand(len(frames), -1, -1)]
            return self(torch.cat([frames, *contexts], dim=2))[0]
        inputs, gates = frames.shape[2], []
        weights, recurrent, biases, recurrent_biases = self._both_directions()
        for own, bias in zip(weights, biases, strict=True):
            if context is not None:
                bias = linear(context, own[:, inputs:], bias)
            gates.append(linear(frames, own[:, :inputs]).add_(bias))
        both = torch.stack([gates[0], gates[1].flip(0)], dim=1)
        forward, backward = _Recurrence.apply(both, recurrent, recurrent_biases).unbind(1)
        return torch.cat([forward, backward.flip(0)], dim=2)

    def _both_directions(self) -> list[Tensor]:
        """The input weights, the recurrent weights, and the biases of each."""
        return [torch.stack(pair) for pair in zip(*self.all_weights, strict=True)]

    def _exported_states(self, frames: Tensor, context: Tensor | None) -> Tensor:
        """ONNX's GRU has no bias for each window, and would multiply the context at every frame.

        So a window gets an input of its own that is 1, whose weights are its context's share of
        the gates. A batch with more windows than the context has values takes the context itself.
        """
        reset, update, candidate = torch.arange(3 * self.hidden_size).split(self.hidden_size)
        onnx_order = torch.cat([update, reset, candidate])
        weights, recurrent, *biases = (own[:, onnx_order] for own in self._both_directions())
        if context is not None:
            inputs, size = self.input_size - self._context_size, self._context_size
            windows: Any = context.shape[0]  # A tensor, while tracing.
            few = (windows < size).long()
            marked, kept = windows * few, size * (1 - few)
            marks = (torch.arange(windows)[:, None] == torch.arange(marked)).float()
            extra = torch.cat([marks, context[:, :kept]], dim=1).expand(frames.shape[0], -1, -1)
            frames = torch.cat([frames, extra], dim=2)
            own, shared = weights[..., :inputs], weights[..., inputs:]
            # Zero times NaN would carry one window's NaN to the others.
            shares = shared @ torch.where(context.isnan(), 0, context)[:marked].T
            weights = torch.cat([own, shares, shared[..., :kept]], dim=2)
        states = _OnnxGru.apply(
            frames, weights, recurrent, torch.cat(biases, dim=1), self.hidden_size
        )
        return states.transpose(1, 2).flatten(2)


class _OnnxGru(torch.autograd.Function):
    """Stands for ONNX's operator in a trace, which needs only the result's shape."""

    @staticmethod
    def forward(_: Any, frames: Tensor, *rest: Any) -> Tensor:
        return frames.new_zeros(len(frames), 2, frames.shape[1], rest[-1])

    @staticmethod
    def symbolic(graph: Any, *arguments: Any) -> Any:
        *inputs, width = arguments
        options = {"direction_s": "bidirectional", "linear_before_reset_i": 1}
        return graph.op("GRU", *inputs, hidden_size_i=width, **options)


class _Recurrence(torch.autograd.Function):
    """From the inputs' share of the gates, [frames, directions, windows, 3 width], to the states.

    The gates are in torch's order: reset, update, candidate.
    """

    @staticmethod
    def forward(kept: Any, gates: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        width = weights.shape[2]
        states = gates.new_zeros(len(gates) + 1, *gates.shape[1:3], width)
        # Becomes the reset gate, the update gate, and the last state's share of the candidate.
        recurrent, candidates = torch.empty_like(gates), torch.empty_like(states[1:])
        transposed, bias = weights.transpose(1, 2).contiguous(), bias[:, None]
        for t, (gate, own) in enumerate(zip(gates, recurrent, strict=True)):
            torch.baddbmm(bias, states[t], transposed, out=own)
            own[..., : 2 * width].add_(gate[..., : 2 * width]).sigmoid_()
            reset, update, share = own.chunk(3, dim=2)
            candidate = torch.addcmul(gate[..., 2 * width :], reset, share, out=candidates[t])
            candidate.mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh, whose own kernel is slower.
            torch.lerp(candidate, states[t], update, out=states[t + 1])
        kept.save_for_backward(weights, states, recurrent, candidates)
        return states[1:]

    @staticmethod
    def backward(kept: Any, *outer: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weights, states, recurrent, candidates = kept.saved_tensors
        through_tanh, through_sigmoid = (
            torch.ops.aten.tanh_backward,
            torch.ops.aten.sigmoid_backward,
        )
        d_gates, d_state = torch.empty_like(recurrent), torch.zeros_like(states[0])
        d_recurrent = recurrent.new_empty(recurrent.transpose(0, 1).shape)
        for t in reversed(range(len(recurrent))):
            reset, update, share = recurrent[t].chunk(3, dim=2)
            d_state += outer[0][t]
            d_carried = d_state * update
            d_candidate = through_tanh(d_state - d_carried, candidates[t])
            d_update = through_sigmoid(d_state * (states[t] - candidates[t]), update)
            d_reset = through_sigmoid(d_candidate * share, reset)
            torch.cat([d_reset, d_update, d_candidate], dim=2, out=d_gates[t])
            d_recurrent[:, t] = d_own = torch.cat([d_reset, d_update, d_candidate * reset], dim=2)
            d_state = d_carried.baddbmm_(d_own, weights)
        d_recurrent, before = d_recurrent.flatten(1, 2), states[:-1].transpose(0, 1).flatten(1, 2)
        return d_gates, d_recurrent.transpose(1, 2) @ before, d_recurrent.sum(dim=1)
