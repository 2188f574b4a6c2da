"""The tracer's rules one by one, against numpy, over dtypes, special values and keywords."""

import random

import heddle
import numpy as np
import pytest
from fuse_test import fuse, normal
from heddle._trace.array import _rules
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore")

INTEGERS = ["bool", "int8", "uint8", "int32", "int64"]
REALS = [*INTEGERS, "float32", "float64"]
DTYPES = [*REALS, "float16", "complex64"]
UFUNCS = [key for key in _rules if isinstance(key, np.ufunc) and not key.signature]
SCOPE = {"np": np, "heddle": heddle}


def special(dtype):
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind == "c":
        return np.array([1, -1, -2j, 0.5 + 0.1j, -3 - 4j, 1e-3 - 1e-3j], dtype)
    if kind in "iu":
        info = np.iinfo(dtype)
        return np.array([0, 1, 2, 7, 33, 100, -1, -7, info.min, info.max]).astype(dtype)
    info = np.finfo(dtype)
    large = [np.log(info.max) + 0.3, info.max, info.min, np.inf, -np.inf]
    return np.array([0, -0.0, 1, -1, 0.1, 0.5, -2.5, 15, 1e-3, *large, np.nan], dtype)


def mild(dtype):
    x = normal(3, 4, 3, dtype="complex64")
    if np.dtype(dtype).kind in "fc":
        return (x if dtype == "complex64" else x.real).astype(dtype)
    return x.real > 0 if dtype == "bool" else (x.real * 40).astype(int).astype(dtype)


def check(function, *arrays, absolute=0):
    expected, found = function(*arrays), fuse(function)(*arrays)
    pairs = zip(found, expected, strict=True) if isinstance(expected, tuple) else [(found, expected)]
    has_narrow_integers = any(array.dtype.itemsize == 1 for array in arrays)
    for ours, theirs in pairs:
        assert ours.shape == theirs.shape
        if theirs.dtype.kind not in "fc":
            assert ours.dtype == theirs.dtype or (ours.dtype, theirs.dtype) == ("int64", "uint64")
            assert_array_equal(ours, theirs)
            continue
        assert ours.dtype == theirs.dtype or (has_narrow_integers and ours.dtype.kind == theirs.dtype.kind)
        coarser = min(ours.dtype, theirs.dtype, key=lambda dtype: dtype.itemsize)
        info = np.finfo(coarser)
        tolerance = float(info.eps) * (4 if coarser == "float16" else 200)
        assert_allclose(
            ours.astype(coarser), theirs.astype(coarser), tolerance, float(info.tiny) + absolute * tolerance
        )


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_a_ufunc_gives_numpy_s_result_or_is_refused(ufunc):
    dice = random.Random(ufunc.__name__)
    mixed = [dice.sample(REALS, 2) for _ in range(3 * (ufunc.nin - 1))]
    checked = 0
    for dtypes in [[dtype] * ufunc.nin for dtype in DTYPES] + mixed:
        first, *others = map(special, dtypes)
        try:
            ufunc(first[:, None], *others)
        except (TypeError, ValueError):
            continue
        try:
            check(lambda *arrays: ufunc(*arrays), first[:, None], *others)
            checked += 1
        except heddle.TraceError:
            continue
    assert checked >= 3


OF_SPECIAL_VALUES = {
    "np.float_power(a, 2)": DTYPES,
    "a**2": DTYPES,
    "a**0.5": ["float32"],
    "a / 2**70": ["int64", "float32"],
    "a.round(1), a.round(-1)": ["float32"],
    "a.round()": REALS,
    "np.clip(a, -300, 300), np.clip(2, a, a[::-1])": ["int8", "uint8"],
    "np.full_like(a, 0.1) == a, np.full_like(a, 0.1).astype('complex128'), a == 16777217": [
        "float16",
        "float32",
    ],
    "np.full_like(a, 2.7), np.stack([a[0], 300])": INTEGERS,
    "np.hstack([a, 300]), np.concatenate([a, 1], None)": INTEGERS,
    "a * 0.1 == 0.1": ["float16"],
    "np.pad(a, 1, constant_values=0.5), np.pad(a, 1, constant_values=np.int8(2))": DTYPES,
    "1 / np.pad(a, 1, constant_values=-0.0)": ["float32"],
}
OF_MILD_VALUES = {
    "np.vecdot(a, a), np.vecdot(a, a[:, 0, 0], axis=0), np.vecdot(a[0], a.T, axis=-2)": DTYPES,
    "a @ a.mT, np.vdot(a, a)": INTEGERS,
    "np.einsum('ijk,ijk,k->i', a, a, np.int32([1, 2, 3]))": ["bool", "int8"],
    "a.mean(1, 'int32'), a.mean(0, 'int8', keepdims=True), a.mean(2, bool), a.sum(1, 'int8')": INTEGERS,
    "a.var(1, ddof=5), a.std(0, ddof=np.int64(1)), np.var(a, correction=0.5)": ["int32", "float32"],
    "a[:, 0, ..., [1]], a[:, [1], ..., 0], a[:, 0, [1]]": ["float32"],
    "a.repeat([2], 1), np.roll(a, np.int8([100, 100]), (0, 0)), np.roll(a, 1, ())": ["float32"],
    "a * np.size(a, -1) * np.ones(3, '>f4')": ["float32"],
}


@pytest.mark.parametrize("text", OF_SPECIAL_VALUES | OF_MILD_VALUES)
def test_a_function_gives_numpy_s_result(text):
    function = eval(f"lambda a: ({text})", SCOPE)
    for dtype in OF_SPECIAL_VALUES.get(text, []):
        check(function, special(dtype))
    for dtype in OF_MILD_VALUES.get(text, []):
        check(function, mild(dtype), absolute=1)


def test_degrees_of_freedom_may_be_left_to_the_launch():
    fused = fuse(lambda x, ddof: x.var(0, ddof=ddof), launch_axes={"x": {0: "n"}})
    for x in normal(2, 3), normal(5, 3):
        for ddof in 3, 2.5:
            assert_allclose(fused(x, ddof), x.var(0, ddof=ddof), 1e-5)


@pytest.mark.parametrize(
    "text",
    [
        *["a + 300", "a | 300", "a < 2**70", "np.clip(a, 300, 400)", "a.copy().__iadd__(0.5)", "a == None"],
        *["a @ a[0, :1]", "np.vecdot(a, a[..., :1])", "np.vdot(a, 2)", "np.einsum('ijk->l', a)"],
        *["a.argmax((0, 1))", "np.fft.fft(a, axis=(0, 1))", "np.var(a, ddof=1, correction=1)"],
        *["np.diff(a, -1)", "np.split(a, -1)", "a.take([7], mode='clip')", "np.concatenate([a], 5)"],
        *["np.moveaxis(a, (0, 1), (0, 0))", "a[:0].squeeze(1)", "np.roll(a, (1, 2), (0, 1, 2, 0))"],
        *["a.repeat(2.5)", "np.pad(a, 1, constant_values=np.nan)", "round(a.sum())"],
    ],
)
def test_what_cannot_match_is_refused(text):
    with pytest.raises(heddle.TraceError):
        fuse(eval(f"lambda a: {text}", SCOPE)).spec(mild("int8"))


@pytest.mark.parametrize("base", ["a * 2", "np.stack([a[0] * 2, a[1] * 3, a[2]])", "np.fft.fft(a).T"])
@pytest.mark.parametrize(
    "part",
    [
        *["s[0]", "s[0, 0, 0]", "s[0, 0, 0, ...]", "s[[0, 1]]", "s[s.real.argmax() % 3]", "next(iter(s))"],
        *["s.T", "s[:1, :1, :1].squeeze()", "s[0].reshape(1, 4, 3)", "s.flatten()", "np.flip(s)", "s.copy()"],
        *["s.real", "s.conj()", "np.conj(s)", "s.astype(s.dtype, copy=False)", "s.astype(s.dtype)", "+s"],
        *["np.split(s, 3)[1]", "np.unstack(s)[1]", "np.einsum('ijk->kji', s)", "np.diff(s, 0)", "s.sum()"],
        *["np.pad(s, 0)", "np.tile(s, 1)", "np.concatenate([s])", "np.roll(s, 0)", "np.fft.fftn(s, axes=())"],
    ],
)
def test_a_change_in_place_is_refused_just_where_numpy_would_show_it(base, part):
    def changed(a, changes_part):
        s = eval(base, SCOPE | {"a": a})
        q = eval(part, SCOPE | {"s": s})
        target = q if changes_part else s
        target += 1
        return (s if changes_part else q)[None]

    a = mild("float32")
    s = eval(base, SCOPE | {"a": a})
    for changes_part in False, True:
        if np.shares_memory(s, eval(part, SCOPE | {"s": s})):
            with pytest.raises(heddle.TraceError, match="changed in place under another name"):
                fuse(changed).spec(a, changes_part)
        else:
            fuse(changed).spec(a, changes_part)


@pytest.mark.parametrize("read", ["s[[0]]", "s.transpose()", "np.sum(a=s)", "heddle.fft.dct(s)", "a[0][s]"])
def test_every_way_to_a_changed_array_is_closed(read):
    def function(a):
        s = other = a.argmax(1)
        other += 1
        return eval(read, SCOPE | {"a": a, "s": s})

    with pytest.raises(heddle.TraceError, match="changed in place under another name"):
        fuse(function).spec(mild("float32"))


def test_a_scalar_is_never_changed_in_place():
    def function(a):
        before = total = a.sum()
        total += 0.5
        total += a
        return before, total

    check(function, mild("int32"))
