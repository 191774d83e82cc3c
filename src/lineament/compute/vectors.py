"""Explicit vectors for kernels, where Numba's own vectoriser gives up: gathers, shuffles, byte products.

A vector has a fixed number of lanes, and LLVM maps it onto whatever registers the processor has. Arrays
are addressed by flat position and must be C-contiguous. NUMBA_BOUNDSCHECK=1 checks these accesses too.
"""

import operator
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

# Callers leave out an intrinsic's first parameter, which type checkers cannot know.
intrinsic: Callable[..., Any] = extending.intrinsic
_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _lanes(indices: Iterable[int]) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(_I32, len(indices)), indices)


def _pick(builder: Any, vector: Any, indices: Iterable[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _lanes(indices))


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _I32(0))
    return _pick(builder, single, [0] * lanes)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int, of: Any) -> Any:
    """A pointer to the `count` elements from position `at`, typed as `of`."""
    if kind.layout != "C":
        raise TypeError(f"Vectors need a C-contiguous array, not {kind}.")
    fields = context.make_array(kind)(context, builder, array)
    at = at if at.type == _I64 else builder.sext(at, _I64)
    if context.enable_boundscheck:
        for position in (at, builder.add(at, _I64(count - 1))):
            cgutils.do_boundscheck(context, builder, position, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [at]), of.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """array.flat[at : at + lanes]"""
    vector = Vector(array.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        of = context.get_value_type(vector)
        return builder.load(
            _address(context, builder, array, values[0], values[1], vector.lanes, of), align=1
        )

    return vector(array, types.intp, lanes), build


@intrinsic(prefer_literal=True)
def load_until_end(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Like load, but lanes past the end of the array are zero."""
    vector = Vector(array.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        of = context.get_value_type(vector)
        left = builder.sub(context.make_array(array)(context, builder, values[0]).nitems, values[1])
        pointer = _address(context, builder, array, values[0], values[1], 1, of)
        result = cgutils.alloca_once(builder, of)
        with builder.if_else(builder.icmp_signed(">=", left, _I64(vector.lanes)), likely=True) as (fits, cut):
            with fits:
                builder.store(builder.load(pointer, align=1), result)
            with cut:
                padded = cgutils.alloca_once(builder, of, zfill=True)
                cgutils.raw_memcpy(builder, padded, pointer, left, array.dtype.bitwidth // 8)
                builder.store(builder.load(padded), result)
        return builder.load(result)

    return vector(array, types.intp, lanes), build


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """array.flat[at : at + lanes] = vector"""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer = _address(context, builder, array, values[0], values[1], vector.lanes, values[2].type)
        builder.store(values[2], pointer, align=1)

    return (types.void(array, types.intp, vector), build) if array.dtype == vector.dtype else None


@intrinsic
def gather_squares(_: Any, array: Any, positions: Any, first: Any, stride: Any) -> Any:
    """The uint16 values at positions[first : first + 16], one further, a `stride` further, and both."""
    vector = Vector(types.int32, 16)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Plain loads: gather instructions are slower on AMD processors and on patched Intel ones.
        rows = [ir.VectorType(_I32, vector.lanes)(ir.Undefined)] * 2
        for lane in range(vector.lanes):
            index = _address(
                context, builder, positions, values[1], builder.add(values[2], _I64(lane)), 1, _I32
            )
            at = builder.zext(builder.load(index), _I64)
            for k, position in enumerate((at, builder.add(at, values[3]))):
                pair = builder.load(_address(context, builder, array, values[0], position, 2, _I32), align=2)
                rows[k] = builder.insert_element(rows[k], pair, _I32(lane))
        low, shift = (_splat(builder, _I32(value), vector.lanes) for value in (0xFFFF, 16))
        parts = [part for row in rows for part in (builder.and_(row, low), builder.lshr(row, shift))]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(vector, 4)(array, positions, types.intp, types.intp), build


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring array.flat[at] into the cache. Any position is harmless."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.intp), build


@intrinsic(prefer_literal=True)
def full(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in every lane."""
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return vector(vector.dtype, lanes), lambda _, builder, __, values: _splat(
        builder, values[0], vector.lanes
    )


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Like astype: floats are cut towards zero, and must fit."""
    old, new = vector.dtype, dtype.instance_type
    result = Vector(new, vector.lanes)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if isinstance(old, types.Float):
            how = builder.fptosi if new.signed else builder.fptoui
        elif isinstance(new, types.Float):
            how = builder.sitofp if old.signed else builder.uitofp
        elif new.bitwidth < old.bitwidth:
            how = builder.trunc
        else:
            how = builder.sext if old.signed else builder.zext
        return how(values[0], context.get_value_type(result))

    return result(vector, dtype), build


def shuffler(indices: Iterable[int]) -> Any:
    """A function that does vector[indices]."""
    chosen = list(indices)

    @intrinsic
    def shuffle(_: Any, vector: Any) -> Any:
        result = Vector(vector.dtype, len(chosen))
        return result(vector), lambda _, builder, __, values: _pick(builder, values[0], chosen)

    return shuffle


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a float vector's lanes, in the same order on every processor."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        value = values[0]
        while half := value.type.count // 2:
            value = builder.fadd(*(_pick(builder, value, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(value, _I32(0))

    return vector.dtype(vector), build


@intrinsic
def root(_: Any, vector: Any) -> Any:
    """Square roots."""
    name = f"llvm.sqrt.v{vector.lanes}f32"
    return vector(vector), lambda _, builder, __, values: _call(builder, name, values[0].type, values[0])


def _define(name: Any, floats: Callable[..., Any], integers: Callable[..., Any]) -> None:
    """An operation on a vector and either another vector or a number, which takes the vector's type."""

    @type_callable(name)
    def _typer(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and (a == b or isinstance(b, types.Number)) else None

    @lower_builtin(name, Vector, Vector)
    @lower_builtin(name, Vector, types.Number)
    def _build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector, other), (a, b) = signature.args, values
        if other != vector:
            b = _splat(builder, context.cast(builder, b, other, vector.dtype), vector.lanes)
        return (floats if isinstance(vector.dtype, types.Float) else integers)(builder, a, b)


def _contracted(how: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, a, b: how(builder, a, b, flags=("contract",))


def _chooser(compare: Callable[..., Any], sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(compare(builder, sign, a, b), a, b)


def at_least(vector: Any, bound: Any) -> Any:
    """In kernels: the larger in each lane. NaN gives the bound."""


def at_most(vector: Any, bound: Any) -> Any:
    """In kernels: the smaller in each lane. NaN gives the bound."""


_B = ir.IRBuilder
_define(operator.add, _contracted(_B.fadd), _B.add)
_define(operator.sub, _contracted(_B.fsub), _B.sub)
_define(operator.mul, _contracted(_B.fmul), _B.mul)
_define(operator.rshift, _B.lshr, _B.lshr)  # of integers that are not negative
_define(at_least, _chooser(_B.fcmp_ordered, ">"), _chooser(_B.icmp_signed, ">"))
_define(at_most, _chooser(_B.fcmp_ordered, "<"), _chooser(_B.icmp_signed, "<"))


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = _lanes(range(2 * parts[0].type.count))
        parts = [builder.shuffle_vector(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@intrinsic
def join(_: Any, vectors: Any) -> Any:
    """The lanes of a tuple of two, four or eight vectors, end to end."""
    result = Vector(vectors.dtype.dtype, vectors.dtype.lanes * len(vectors))
    return result(vectors), lambda _, builder, __, values: _join(
        builder, cgutils.unpack_tuple(builder, values[0])
    )


# For each set of instructions that adds the products of four bytes to a 32-bit sum: its width, and its name.
_BY_FOURS = {
    "avx512vnni": (64, "llvm.x86.avx512.vpdpbusd.512"),
    "avxvnni": (32, "llvm.x86.avx512.vpdpbusd.256"),
    "dotprod": (16, "llvm.aarch64.neon.sdot.v4i32.v16i8"),
}
_DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %x = sext <16 x i8> %a to <16 x i32>
  %y = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %x, %y
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}"""


@cache
def vector_path(triple: str, processor: str, features: str) -> str:
    """The best instructions for `products` on a processor."""
    if triple.startswith(("aarch64", "arm64")):
        # An ARM processor's name implies features that its list leaves out, so see what LLVM would use.
        machine = binding.Target.from_triple(triple).create_target_machine(processor, features)
        return (
            "dotprod" if "sdot" in machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT)) else "generic"
        )
    return next(
        (name for name in ("avx512vnni", "avxvnni", "avx2") if f"+{name}" in features.split(",")), "generic"
    )


def _add_products(builder: Any, path: str, sums: Any, inputs: Any, weights: Any) -> Any:
    """Add the products of bytes: by fours to 32-bit `sums`, or by twos to 16-bit ones. All ways agree."""
    if path in _BY_FOURS:
        return _call(builder, _BY_FOURS[path][1], sums.type, sums, inputs, weights)
    if path == "avx2":
        return builder.add(sums, _call(builder, "llvm.x86.avx2.pmadd.ub.sw", sums.type, inputs, weights))
    words = ir.VectorType(_I16, inputs.type.count)
    return builder.add(
        sums, _add_pairs(builder, builder.mul(*(builder.sext(v, words) for v in (inputs, weights))))
    )


def _add_pairs(builder: Any, vector: Any) -> Any:
    return builder.add(*(_pick(builder, vector, range(first, vector.type.count, 2)) for first in (0, 1)))


def _widen(builder: Any, path: str, sums: Any) -> Any:
    if path in _BY_FOURS:
        return sums
    if path == "avx2":
        return _call(builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(_I32, 8), sums, sums.type([1] * 16))
    return _add_pairs(builder, builder.sext(sums, ir.VectorType(_I32, 16)))


@intrinsic
def products(_: Any, inputs: Any, starts: Any, offset: Any, weights: Any, at: Any) -> Any:
    """One step of an integer matrix product: 16 inputs (0..127) of each row, times int8 weights.

    The result has 16 outputs for each of the tuple `starts`; a row's inputs begin at its start + `offset`.
    The weights from `at` are ordered (4, outputs, 4), and are bounded as stages/network.py describes.
    """

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def read(kind: Any, array: Any, position: Any, further: int, count: int, of: Any) -> Any:
            position = builder.add(position, _I64(further))
            return builder.load(_address(context, builder, kind, array, position, count, of), align=1)

        path = vector_path(*context.codegen().magic_tuple())
        width = _BY_FOURS[path][0] if (wide := path in _BY_FOURS) else 32
        zero = ir.VectorType(_I32, width // 4)(None) if wide else ir.VectorType(_I16, 16)(None)
        rows = [builder.add(start, values[2]) for start in cgutils.unpack_tuple(builder, values[1])]
        sums, bytes_ = [[zero] * (64 // width) for _ in rows], ir.VectorType(_I8, width)
        # In this order the running sums and one step's weights fit in sixteen registers.
        for k in range(4):
            factors = [
                read(weights, values[3], values[4], 64 * k + i, width, bytes_) for i in range(0, 64, width)
            ]
            for row, own in zip(rows, sums, strict=True):
                four = _splat(builder, read(inputs, values[0], row, 4 * k, 4, _I32), width // 4)
                for i, factor in enumerate(factors):
                    own[i] = _add_products(builder, path, own[i], builder.bitcast(four, bytes_), factor)
        return _join(builder, [_widen(builder, path, part) for own in sums for part in own])

    return Vector(types.int32, 16 * len(starts))(inputs, starts, types.intp, weights, types.intp), build


@intrinsic
def several(_: Any, starts: Any, first: Any, step: Any) -> Any:
    """starts[first], starts[first + step]...: a tuple of as many as `products` has the registers for.

    Past the end, the last one repeats.
    """
    count = 4 if vector_path(*cpu_target.target_context.codegen().magic_tuple()) == "avx512vnni" else 2

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        last, chosen = (
            builder.sub(context.make_array(starts)(context, builder, values[0]).nitems, _I64(1)),
            [],
        )
        for k in range(count):
            at = builder.add(values[1], builder.mul(values[2], _I64(k)))
            at = builder.select(builder.icmp_signed("<", at, last), at, last)
            chosen.append(builder.load(_address(context, builder, starts, values[0], at, 1, _I64)))
        return context.make_tuple(builder, signature.return_type, chosen)

    return types.UniTuple(types.intp, count)(starts, types.intp, types.intp), build
