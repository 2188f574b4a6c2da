"""Seeded numpy programs, in which any line may read the result of any earlier one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LINES = [
    *["{a} + {b}", "{a} * {b}", "{a} - 2 * {b}", "{a} / (abs({b}) + 1)", "np.maximum({a}.real, {b}.imag)"],
    *[
        "np.conj({a}) * 0.5j",
        "abs({a}) ** 2 / 9",
        "np.tanh({a}.real)",
        "np.exp(1j * {a}.real)",
        "np.sqrt(abs({a}) + 1)",
    ],
    *[
        "np.where(mask[:{a}.shape[-1]], {a}, {b})",
        "np.clip({a}.real, -0.5, None)",
        "{a}.astype('complex128')",
    ],
    *[
        "{a}.T",
        "{a}.swapaxes({axis}, -1)",
        "{a}.reshape(-1, {a}.shape[0])",
        "np.expand_dims({a}, {axis})",
        "{a}.ravel()",
    ],
    *["{a}[..., {n}:]", "{a}[::-{n}]", "{a}[-1]", "{a}[..., None, :{n}]", "np.take({a}, [0, -1, 0], {axis})"],
    *[
        "np.flip({a}, {axis})",
        "np.roll({a}, {n}, {axis})",
        "np.fft.fftshift({a}, {axis})",
        "np.repeat({a}, 2, {axis})",
    ],
    *[
        "np.pad({a}, ({n}, 1), '{mode}')",
        "np.stack([{a}, {b}], {axis})",
        "np.concatenate([{a}, {b}], {axis})",
    ],
    *["sliding_window_view({a}, {n}, {axis})", "sliding_window_view({a}, 2, -1)[..., ::{n}, :]"],
    *["{a}.sum({axis})", "{a}.mean({axis}, keepdims=True)", "{a}.real.max({axis})", "{a}.var({axis})"],
    *["{a} @ {b}.T", "np.einsum('...i,...j->...ij', {a}, {b})"],
    *[
        "np.fft.fft({a}, axis={axis}, norm='ortho')",
        "np.fft.ifft({a}, {n} + 4)",
        "np.fft.rfft({a}.real, axis={axis})",
    ],
    *["np.fft.irfft({a}, {n} + 5, {axis})", "np.fft.ifft2({a})", "np.fft.rfftn({a}.real, norm='forward')"],
]


def random_program(dice):
    """Returns a function, its arguments and its text."""
    numbers = np.random.default_rng(dice.randrange(2**32))
    shape = [dice.choice([1, 2, 3, 4, 6, 9]) for _ in range(dice.randint(1, 3))]
    scope = {"np": np, "sliding_window_view": sliding_window_view, "mask": numbers.random(4096) < 0.5}
    for name in ("p", "q"):
        dtype = dice.choice(["float32", "complex64"])
        parts = numbers.normal(size=(2, *shape))
        scope[name] = (parts[0] + 1j * parts[1] if dtype == "complex64" else parts[0]).astype(dtype)
    arguments, names, lines = [scope["p"], scope["q"]], ["p", "q"], []
    while len(lines) < 7:
        line = dice.choice(LINES).format(
            a=dice.choice([names[-1], dice.choice(names)]),
            b=dice.choice(names),
            axis=dice.randint(-2, 1),
            n=dice.randint(1, 3),
            mode=dice.choice(["constant", "edge", "reflect", "wrap"]),
        )
        try:
            value = eval(line, scope)
        except (ValueError, IndexError):
            continue
        if 0 < value.size <= 2000 and value.ndim > 0 and abs(value).max() < 30:
            names.append(f"v{len(lines)}")
            scope[names[-1]] = value
            lines.append(f"    {names[-1]} = {line}")
    text = "\n".join(["def program(p, q):", *lines, f"    return {names[-1]}, {dice.choice(names)}"])
    exec(text, scope)
    return scope["program"], arguments, text
