"""The training loop of the default model."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from .mixing import Batch, Mixer

BATCH_SIZE = 32
FRAME_COUNTS = (14, 22, 30, 30, 46)
_REPORT_EVERY = 200
_WEIGHT_DECAY = 0.03


def _loss(scores: Tensor, batch: Batch, doubt: float) -> Tensor:
    """Cross-entropy that lets a drone be inaudible, with probability `doubt`, despite its label."""
    drone = torch.log(doubt + 1e-9 + (1 - doubt) * torch.sigmoid(scores))
    return -torch.where(torch.from_numpy(batch.is_drone), drone, logsigmoid(-scores)).mean()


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
    mixer: Mixer,
    steps: int,
    say: Callable[[str], None],
    *,
    doubt: float = 0.05,
    frame_counts: Sequence[int] = FRAME_COUNTS,
    rate: float = 0.015,
) -> None:
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    matrices = [p for p in network.parameters() if p.dim() > 1 and len(p) > 1]
    rest = [p for p in network.parameters() if p.dim() == 1 or len(p) == 1]
    optimisers = _Muon(matrices, rate), torch.optim.AdamW(rest, 4e-3, fused=True)
    losses = []
    for step in range(steps):
        batch = mixer.batch(BATCH_SIZE, frame_counts[step % len(frame_counts)])
        scores, _ = network(torch.from_numpy(batch.features))
        loss = _loss(scores, batch, doubt)
        network.zero_grad()
        loss.backward()
        pace = min((step + 1) / 30, 1, (1 - step / steps) / 0.7)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = pace * optimiser.defaults["lr"]
            optimiser.step()
        mixer.report(batch, torch.sigmoid(scores).detach().numpy())
        losses.append(loss.item())
        if (step + 1) % _REPORT_EVERY == 0:
            say(f"step {step + 1} of {steps}: loss {np.mean(losses[-_REPORT_EVERY:]):.3f}")
    network.eval()
