"""Normal noise drawn in Triton, with the seed and offset of torch's own CUDA generator."""

import torch
import triton
import triton.language as tl


def reserve(count, generator=None):
    """Take the generator's seed and offset, and move it past `count` draws."""
    generator = generator or torch.cuda.default_generators[torch.cuda.current_device()]
    state = generator.get_state()
    seed, offset = state.view(torch.int64).tolist()
    assert (seed, offset) == (generator.initial_seed(), generator.get_offset())
    generator.set_offset(offset + 4 * triton.cdiv(count, 4))
    return seed, offset


@triton.jit(do_not_specialize=["seed", "offset"])
def fill_normal(out, count, seed, offset, BLOCK: tl.constexpr):
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    first, second, _, _ = tl.randn4x(seed, offset + lane)
    tl.store(out + 2 * lane, first, mask=2 * lane < count)
    tl.store(out + 2 * lane + 1, second, mask=2 * lane + 1 < count)


def normal(count, generator=None):
    out = torch.empty(count, device=generator.device if generator else "cuda")
    fill_normal[(triton.cdiv(count, 128),)](out, count, *reserve(count, generator), BLOCK=64)
    return out


torch.manual_seed(1234)
print("first", normal(301)[-3:].tolist())
saved = torch.cuda.get_rng_state()
second = normal(301)
print("second", second[-3:].tolist(), "offset", torch.cuda.default_generators[0].get_offset())
torch.cuda.set_rng_state(saved)
with torch.random.fork_rng(devices=[0]):
    normal(50)
print("replayed", torch.equal(normal(301), second), "seed", torch.cuda.initial_seed())

own = torch.Generator(device="cuda").manual_seed(99)
print(own.device.type, isinstance(own, torch.Generator), normal(10, own).std().item())
a = torch.rand(8, device="cuda", generator=own.manual_seed(5))
b = torch.rand(8, device="cuda", generator=own.manual_seed(5))
print("torch repeats itself", torch.equal(a, b), "offset", own.get_offset())
