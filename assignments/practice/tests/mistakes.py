"""Each drill's usual mistakes. When a wrong result equals one of them, its sentence is shown."""

import mistakes_activations
import mistakes_cuda
import mistakes_gates
import mistakes_images
import mistakes_linear_algebra
import mistakes_losses
import mistakes_quantisation
import mistakes_training

GUIDES = (
    mistakes_activations.GUIDES
    | mistakes_cuda.GUIDES
    | mistakes_gates.GUIDES
    | mistakes_images.GUIDES
    | mistakes_linear_algebra.GUIDES
    | mistakes_losses.GUIDES
    | mistakes_quantisation.GUIDES
    | mistakes_training.GUIDES
)
GUIDES |= {
    f"{drill}_cuda": GUIDES[drill]
    for drill in ("multiply", "dot", "batched_matmul", "gaussian_blur")
}
