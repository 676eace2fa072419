"""Give numba access to vector registers, which by itself it uses only in plain loops."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, register_model

# A vector fills two registers, so that each broadcast number serves two products.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_Vector)
class _InRegister(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


VECTOR = _Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The first two arguments are a contiguous array, and a position in it as if it were flat."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return VECTOR(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, position: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, VECTOR), generate


@intrinsic
def spread(typing: Any, array: Any, position: Any) -> Any:
    """Broadcast one number of the array to every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = builder.load(_address(context, builder, signature, arguments))
        first = builder.insert_element(_FLOATS(None), number, _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    return VECTOR(array, types.intp), generate


@intrinsic
def zeros(typing: Any) -> Any:
    return VECTOR(), lambda *_: _FLOATS(None)


@intrinsic
def add_product(typing: Any, total: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return VECTOR(VECTOR, VECTOR, VECTOR), generate


@intrinsic
def rectified(typing: Any, vector: Any) -> Any:
    """Apply ReLU to each lane. A NaN stays a NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_negative = builder.fcmp_ordered("<", arguments[0], _FLOATS(None))
        return builder.select(is_negative, _FLOATS(None), arguments[0])

    return VECTOR(VECTOR), generate


@intrinsic
def where_positive(typing: Any, gate: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_open = builder.fcmp_ordered(">", arguments[0], _FLOATS(None))
        return builder.select(is_open, arguments[1], _FLOATS(None))

    return VECTOR(VECTOR, VECTOR), generate
