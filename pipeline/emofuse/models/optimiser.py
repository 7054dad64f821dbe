"""AdamW through torch's functional form. Its class imports the compiler, which takes longer than a fold's training."""

import torch
from torch.optim.adamw import adamw


class AdamW:
    def __init__(self, weights: list[torch.Tensor], rate: float, decay: float) -> None:
        self.weights, self.rate, self.decay = weights, rate, decay
        self.means, self.squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
        self.steps = [torch.zeros((), device=weight.device) for weight in weights]

    def step(self, loss: torch.Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        with torch.no_grad():
            adamw(
                self.weights,
                [gradient.contiguous() for gradient in gradients],  # the fused kernel reads them as the weights lie
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )
