"""The training loop of the default model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from .mixing import Batch, Mixer

_REPORT_EVERY = 100
_WEIGHT_DECAY = 0.03


class Schedule(NamedTuple):
    steps: int
    batch_size: int
    frame_counts: tuple[int, ...]
    """The batches take these lengths in turn."""


def drone_loss(scores: Tensor, batch: Batch, *, doubt: float, caution: float = 0) -> Tensor:
    """Cross-entropy, as if drone-free sound were exp(`caution`) times as common as drones.

    The best score is still the log-odds for equally likely classes, but the effort goes to the
    high scores at which alarms are raised. A drone may be inaudible, with probability `doubt`.
    """
    drone = torch.log(doubt + (1 - doubt) * torch.sigmoid(scores - caution))
    other = math.exp(caution) * logsigmoid(caution - scores)
    return -torch.where(torch.from_numpy(batch.is_drone), drone, other).mean()


class _Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised (Jordan et al., 2024). torch's own takes no convolutions."""

    def __init__(self, weights: list[nn.Parameter], rate: float) -> None:
        super().__init__(weights, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.1)
            update = weight.grad.lerp(momentum, 0.9).flatten(1)
            update = update / (update.norm() + 1e-12)
            for _ in range(5):  # Newton-Schulz: drives every singular value towards 1.
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - _WEIGHT_DECAY * group["lr"])
            weight.sub_(update.view(weight.shape), alpha=group["lr"])


def fit(
    network: nn.Module,
    objective: Callable[[Batch], tuple[Tensor, Tensor]],
    mixer: Mixer,
    schedule: Schedule,
    say: Callable[[str], None],
) -> list[float]:
    """`objective` gives a batch's loss and its scores. Returns the loss of each report."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    learning = [p for p in network.parameters() if p.requires_grad]
    matrices = [p for p in learning if p.dim() > 1 and len(p) > 1]
    rest = [p for p in learning if p.dim() == 1 or len(p) == 1]
    optimisers = _Muon(matrices, 0.015), torch.optim.AdamW(rest, 4e-3, fused=True)
    steps, batch_size, frame_counts = schedule
    losses, curve = [], []
    for step in range(steps):
        batch = mixer.batch(batch_size, frame_counts[step % len(frame_counts)])
        loss, scores = objective(batch)
        network.zero_grad()
        loss.backward()
        pace = min((step + 1) / 30, 1, (1 - step / steps) / 0.7)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = pace * optimiser.defaults["lr"]
            optimiser.step()
        mixer.report(batch, torch.sigmoid(scores).detach().numpy())
        losses.append(loss.item())
        if (step + 1) % _REPORT_EVERY == 0:
            curve.append(float(np.mean(losses[-_REPORT_EVERY:])))
            say(f"step {step + 1} of {steps}: loss {curve[-1]:.3f}")
    network.eval()
    return curve
