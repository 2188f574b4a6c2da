"""Types, operators and functions against numpy, scipy and ml_dtypes, on the simulator."""

import heddle
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

FLOAT8 = ["float8_e4m3fn", "float8_e5m2"]


def run(x, *ops, dtype=None, **keys):
    spec = {"input": {"shape": x.shape, "dtype": dtype or x.dtype}, "ops": ops, **keys}
    return heddle.plan(spec, backend="sim")(x)


def cast(dtype):
    return {"op": "cast", "dtype": dtype}


def mapped(expression, x, **values):
    return heddle.apply(x, [{"op": "map", "expr": expression}], backend="sim", **values)


def float8_type(name):
    return getattr(pytest.importorskip("ml_dtypes"), name)


def assert_same_floats(found, wanted):
    assert_array_equal(found, wanted)
    numbers = ~np.isnan(wanted)
    assert_array_equal(np.signbit(found[numbers]), np.signbit(wanted[numbers]))


@pytest.mark.parametrize("name", FLOAT8)
def test_every_float8_widens_as_in_ml_dtypes(name):
    bits = np.arange(256, dtype="uint8")
    assert_same_floats(run(bits, cast("float32"), dtype=name), bits.view(float8_type(name)).astype("float32"))


@pytest.mark.parametrize("name", FLOAT8)
def test_every_tie_of_float8_rounds_as_in_ml_dtypes(name):
    narrow = float8_type(name)
    ties = (np.arange(1 << 16, dtype="uint32") << 16).view("float32")
    with np.errstate(all="ignore"):
        for towards in (0 * ties, ties, 2 * ties):
            single = np.nextafter(ties, towards)
            wanted = (np.clip(single, -448, 448) if name == "float8_e4m3fn" else single).astype(narrow)
            # A double that is a hair off a tie must round as the float beside that tie does.
            for x in (single, np.nextafter(ties.astype("float64"), towards)):
                assert_same_floats(
                    run(x, cast(name)).view(narrow).astype("float32"), wanted.astype("float32")
                )


def test_integers_round_to_float8_once():
    x = np.array([17, 19, -465, 2**62, 61439, 61440], "int64")
    assert run(x, cast("float8_e4m3fn"), cast("float32")).tolist() == [16, 20, -448, 448, 448, 448]
    assert run(x, cast("float8_e5m2"), cast("float32")).tolist() == [16, 20, -448, np.inf, 57344, np.inf]


def test_pad_constants_of_the_narrow_types():
    def pad(dtype, value, bits="uint8"):
        return run(np.zeros(0, bits), {"op": "pad", "axis": 0, "after": 1, "value": value}, dtype=dtype)[0]

    assert [pad("float8_e4m3fn", value) for value in (448, -1, 2**-9, "nan")] == [0x7E, 0xB8, 1, 0x7F]
    assert pad("float8_e5m2", "-inf") == 0xFC
    assert pad("complex32", 1, "uint32") == 0x3C00
    assert pad("bool", True, "bool")
    for dtype, value in [("float8_e4m3fn", "inf"), ("float8_e4m3fn", 465), ("bool", 2)]:
        with pytest.raises(heddle.SpecError, match=f"fits {dtype}"):
            pad(dtype, value)


def test_bool_arrays():
    x = np.array([0, -0.0, 0.25, np.nan, -np.inf], "float32")
    assert_array_equal(run(x, cast("bool")), x.astype("bool"), strict=True)
    assert_array_equal(mapped("where(mask, x, 7)", x, mask=x > 0), np.where(x > 0, x, 7), strict=True)


def test_complex32_is_two_halves():
    z = np.array([1 + 2j, 0.1 - 70000j], "complex64")
    bits = run(z, cast("complex32"))
    with np.errstate(over="ignore"):
        halves = z.view("float32").astype("float16").reshape(2, 2)
    assert_array_equal(bits.view("float16").reshape(2, 2), halves)
    assert_array_equal(run(bits, {"op": "as_real"}, dtype="complex32"), halves, strict=True)


def test_operators_on_bits():
    x = np.array([0, 1, -1, 0x5A5A, -(2**63), 2**63 - 1], "int64")[:, None]
    y = np.array([-(2**32), -1, 0, 1, 31, 32, 63, 64, 2**32 + 1], "int64")
    for expression in ["x << y", "x >> y", "x & y", "x | y", "x ^ ~y", "x | y ^ x & y << 1 + 1"]:
        assert_array_equal(mapped(expression, x, y=y), eval(expression), strict=True)
    assert_array_equal(mapped("x >> k", x, k=3), x >> 3, strict=True)
    assert mapped("x + k", x, k=3).dtype == "float32"


def test_an_int64_scalar_is_exact():
    x = np.arange(3, dtype="int32")
    spec = {
        "input": {"shape": [3], "dtype": "int32"},
        "scalars": {"k": "int64"},
        "ops": [{"op": "map", "expr": "k - x"}],
    }
    plan = heddle.plan(spec, backend="sim")
    for k in (2**63 - 1, np.int64(2**53 + 1), -5):
        assert plan(x, k=k).tolist() == [k, k - 1, k - 2]
    for k in (0.5, 2**63, 1j):
        with pytest.raises(heddle.ArgumentError, match="scalar 'k' must be an integer"):
            plan(x, k=k)


def test_jax_takes_the_new_types_and_scalars():
    jax = pytest.importorskip("jax")
    jnp = jax.numpy
    spec = {
        "input": {"shape": [3], "dtype": "bool"},
        "scalars": {"k": "int64"},
        "ops": [{"op": "map", "expr": "(k & 7) * x"}],
        "output": {"dtype": "float8_e4m3fn"},
    }
    x = jax.device_put(np.array([True, False, True]), jax.devices("cpu")[0])
    found = heddle.plan(spec, backend="sim")(x, k=2**60 + 5)
    assert found.dtype == jnp.float8_e4m3fn
    assert found.astype("float32").tolist() == [5, 0, 5]


@pytest.mark.parametrize(
    "name", ["tan", "tanh", "log2", "log1p", "expm1", "erf", "erfc", "ceil", "round", "sign", "isnan"]
)
def test_real_functions(name):
    function = getattr(np, name, None) or getattr(pytest.importorskip("scipy.special"), name)
    x = np.array([0, -0.0, 1e-20, 0.3, -0.5, 0.5, 1.5, 2.5, -1, -3, 1e6, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        wanted = function(x)
    found = mapped(f"{name}(x)", x)
    assert_allclose(found, wanted, rtol=1e-14)
    assert_array_equal(np.signbit(found[wanted == 0]), np.signbit(wanted[wanted == 0]))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", ["sqrt", "log"])
def test_complex_functions_at_their_special_values(name, dtype):
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 1e-3, 1, 4, limits.max, np.inf], limits.dtype)
    parts = np.concatenate([sizes, -sizes, [np.nan]], dtype=limits.dtype)
    z = np.stack(np.meshgrid(parts, parts), -1).view(dtype).ravel()
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(z)
    found = mapped(f"{name}(x)", z)
    # The sign of an infinity that comes of a NaN is left open.
    wanted.imag = np.where(np.isnan(z.imag), np.copysign(wanted.imag, found.imag), wanted.imag)
    found, wanted = found.view(limits.dtype), wanted.view(limits.dtype)
    assert_allclose(found, wanted, rtol=4 * limits.eps, atol=limits.smallest_subnormal)
    assert_array_equal(np.signbit(found[wanted == 0]), np.signbit(wanted[wanted == 0]))


def test_complex_powers():
    x = np.array([0, 1j, -4, complex(-4, -0.0), 2 - 3j])[:, None]
    y = np.array([0, 1, 2, 0.5, -3, 1j, 2 + 1j])
    with np.errstate(all="ignore"):
        assert_allclose(mapped("x ** y", x, y=y), x**y, rtol=1e-14)
    assert_array_equal(mapped("x ** 3", x), x**3)
