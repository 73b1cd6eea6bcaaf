"""The usual mistakes in pieces of a training loop."""

import test_training as right
import torch
from guides import ANY_SHAPE, guide


def mixed(weights):
    """`weights(a)` gives that of x and that of the noise."""

    def mistake(x, noise, alpha_bar, t):
        of_x, of_noise = weights(alpha_bar[t, None])
        return of_x * x + of_noise * noise

    return mistake


def angles(positions, d, exponent=lambda j: j - j % 2):
    return positions[:, None] / 10_000 ** (exponent(torch.arange(d).double()) / d)


def waves(angle, even=torch.sin, odd=torch.cos):
    return torch.where(torch.arange(angle.shape[1]) % 2 == 0, even(angle), odd(angle))


def adam(direction=lambda m, v, c1, c2, eps: m / c1 / ((v / c2).sqrt() + eps), corrected=False):
    """`direction` gets the new moments, and the two bias corrections."""

    def mistake(param, grad, m, v, step, lr, beta1, beta2, eps):
        m, v, c1, c2 = m.lerp(grad, 1 - beta1), v.lerp(grad**2, 1 - beta2), beta1**step, beta2**step
        moments = (m / (1 - c1), v / (1 - c2)) if corrected else (m, v)
        return param - lr * direction(m, v, 1 - c1, 1 - c2, eps), *moments

    return mistake


def variance(x):
    return x.var(0, correction=0)


def normalised(x, gamma, beta, rstd):
    return (x - x.mean(0)) * rstd * gamma + beta, x.mean(0), rstd


def with_dx(formula):
    """`formula` gets gamma, rstd, dy, and the two terms that pass through the statistics."""

    def mistake(dy, x, gamma, mean, rstd):
        x_hat = (x - mean) * rstd
        dgamma, dbeta = (dy * x_hat).sum(0), dy.sum(0)
        return formula(gamma, rstd, dy, dbeta / len(x), x_hat * dgamma / len(x)), dgamma, dbeta

    return mistake


def changed(reference, change):
    """The right results, after `change`."""
    return lambda *args: change(*(part.value for part in reference(*args)))


def with_dz(formula):
    def mistake(dy, x, h, w1, w2):
        dz = formula(dy @ w2.T, h)
        return dz @ w1.T, x.T @ dz, dz.sum(0), h.T @ dy, dy.sum(0)

    return mistake


def is_a_schedule(x, noise, alpha_bar, t):
    return t.max() < len(alpha_bar) and alpha_bar.min() >= 0 and alpha_bar.max() <= 1


def has_its_statistics(dy, x, gamma, mean, rstd):
    centred = torch.allclose(mean, x.mean(0), atol=1e-5)
    return centred and rstd.min() > 0 and (rstd**-2 > variance(x)).all()


DIFFUSION_NOISE = {
    "The weights are a and 1 - a: their square roots are never taken.": mixed(lambda a: (a, 1 - a)),
    "The weights of x and of the noise have changed places.": (
        mixed(lambda a: ((1 - a).sqrt(), a.sqrt()))
    ),
    "The noise's weight is 1 - sqrt(a), and should be sqrt(1 - a).": (
        mixed(lambda a: (a.sqrt(), 1 - a.sqrt()))
    ),
    "Every sample uses the first one's time step.": (
        lambda x, noise, alpha_bar, t: right.diffusion_noise(x, noise, alpha_bar, t[:1]).value
    ),
    "alpha_bar is looked up by the sample's number, and should be by its time step.": (
        lambda x, noise, alpha_bar, t: (
            right.diffusion_noise(x, noise, alpha_bar, torch.arange(len(x))).value
        )
    ),
}

POSITION_ENCODING = {
    "Sine and cosine have changed places: the even columns should have the sine.": (
        lambda positions, d: waves(angles(positions, d), torch.cos, torch.sin)
    ),
    "Each column has a frequency of its own, but columns 2k and 2k + 1 should share one.": (
        lambda positions, d: waves(angles(positions, d, lambda j: j))
    ),
    "The exponent is k / d, and should be 2k / d.": (
        lambda positions, d: waves(angles(positions, d, lambda j: j // 2))
    ),
    "The exponent is twice the column's number over d, but k counts pairs of columns.": (
        lambda positions, d: waves(angles(positions, d, lambda j: 2 * j))
    ),
    "The angles come from the rows' numbers, not from the values in positions.": (
        lambda positions, d: waves(angles(torch.arange(len(positions)), d))
    ),
}

ADAM_STEP = {
    "The bias corrections are left out.": adam(lambda m, v, c1, c2, eps: m / (v.sqrt() + eps)),
    "v's bias correction is left out.": adam(lambda m, v, c1, c2, eps: m / c1 / (v.sqrt() + eps)),
    "eps is inside the square root, and should be added after it.": (
        adam(lambda m, v, c1, c2, eps: m / c1 / (v / c2 + eps).sqrt())
    ),
    "eps is added before v's bias correction, and should be after it.": (
        adam(lambda m, v, c1, c2, eps: m / c1 * c2**0.5 / (v.sqrt() + eps))
    ),
    "The step is added to param, not subtracted from it.": (
        adam(lambda m, v, c1, c2, eps: -m / c1 / ((v / c2).sqrt() + eps))
    ),
    "A moment is returned with its bias correction, which only the step should use.": (
        adam(corrected=True)
    ),
}

BATCH_NORM = {
    "The variance's divisor is N - 1, and should be N.": (
        lambda x, gamma, beta, eps: normalised(x, gamma, beta, (x.var(0) + eps).rsqrt())
    ),
    "eps is added outside the square root, and belongs inside it.": (
        lambda x, gamma, beta, eps: normalised(x, gamma, beta, 1 / (variance(x).sqrt() + eps))
    ),
    "eps is left out.": lambda x, gamma, beta, eps: normalised(x, gamma, beta, variance(x).rsqrt()),
    "rstd is 1 / (var + eps): the square root is never taken.": (
        lambda x, gamma, beta, eps: normalised(x, gamma, beta, 1 / (variance(x) + eps))
    ),
    "The variance is the mean of x²: the column's mean is never subtracted.": (
        lambda x, gamma, beta, eps: normalised(x, gamma, beta, ((x**2).mean(0) + eps).rsqrt())
    ),
    "The third result is the standard deviation, where its reciprocal is asked for.": (
        changed(right.batch_norm, lambda y, mean, rstd: (y, mean, 1 / rstd))
    ),
}

BATCH_NORM_BACKWARD = {
    "dx treats mean and rstd as constants: the terms with dbeta and dgamma are missing.": (
        with_dx(lambda gamma, rstd, dy, shift, stretch: gamma * rstd * dy)
    ),
    "In dx, the terms with dbeta and dgamma are never divided by N.": (
        with_dx(lambda g, rstd, dy, shift, stretch: g * rstd * (dy - len(dy) * (shift + stretch)))
    ),
    "In dx, the term with dgamma is added, not subtracted.": (
        with_dx(lambda gamma, rstd, dy, shift, stretch: gamma * rstd * (dy - shift + stretch))
    ),
    "dx lacks its factor gamma.": (
        with_dx(lambda gamma, rstd, dy, shift, stretch: rstd * (dy - shift - stretch))
    ),
    "dx lacks its factor rstd.": (
        with_dx(lambda gamma, rstd, dy, shift, stretch: gamma * (dy - shift - stretch))
    ),
    "dgamma and dbeta have changed places.": (
        changed(right.batch_norm_backward, lambda dx, dgamma, dbeta: (dx, dbeta, dgamma))
    ),
}

MLP_BACKWARD = {
    "The gradient passes where h is 0 too: the ReLU's mask is missing, or lets zero through.": (
        with_dz(lambda dh, h: dh)
    ),
    "The ReLU's mask looks at the sign of the gradient, and should look at that of h.": (
        with_dz(lambda dh, h: dh.relu())
    ),
    "The ReLU's mask is reversed: the gradient passes only where h is 0.": (
        with_dz(lambda dh, h: dh * (h <= 0))
    ),
    "The gradient is multiplied by h itself, not by the ReLU's slope.": (
        with_dz(lambda dh, h: dh * h)
    ),
    "A bias's gradient is averaged over the rows, where their sum is asked for.": changed(
        right.mlp_backward,
        lambda dx, dw1, db1, dw2, db2: (dx, dw1, db1 / len(dx), dw2, db2 / len(dx)),
    ),
}

GUIDES = {
    "diffusion_noise": guide(
        right.diffusion_noise, "n d, n d, steps, n", DIFFUSION_NOISE, is_a_schedule
    ),
    "position_encoding": guide(right.position_encoding, "n", POSITION_ENCODING),
    "adam_step": guide(
        right.adam_step,
        ", ".join([ANY_SHAPE] * 4),
        ADAM_STEP,
        lambda param, grad, m, v, *settings: v.min() >= 0,
    ),
    "batch_norm": guide(right.batch_norm, "n c, c, c", BATCH_NORM),
    "batch_norm_backward": guide(
        right.batch_norm_backward, "_ c, _ c, c, c, c", BATCH_NORM_BACKWARD, has_its_statistics
    ),
    "mlp_backward": guide(
        right.mlp_backward,
        "n o, n i, n h, i h, h o",
        MLP_BACKWARD,
        lambda dy, x, h, w1, w2: h.min() >= 0,
    ),
}
