"""The tape's instruction set, and its arithmetic. That is in float64, as NumPy's evaluation of a formula is."""

import enum
import math

import warp as wp


class Op(enum.IntEnum):
    """Those from ADD on are the NumPy functions of the same name."""

    CONSTANT = 0  # the host writes it
    MEMORY = 1  # NaN until something is stored in it
    TORQUE = 2  # these two are read after a step, for the next
    CONTACT_FORCE = 3
    JOINT_Q = 4
    JOINT_QD = 5
    BODY_Q = 6
    BODY_QD = 7
    ENERGY = 8
    GRAVITY = 9
    TARGET = 10
    STEP = 11
    CLOCK = 12
    DELAY = 13
    GAUSSIAN = 14
    STORE = 15
    WRITE = 16
    PROBE = 17
    COPY = 18
    WHERE = 19
    ADD = 20
    SUBTRACT = 21
    MULTIPLY = 22
    DIVIDE = 23
    MINIMUM = 24
    MAXIMUM = 25
    LESS = 26
    LESS_EQUAL = 27
    EQUAL = 28
    ABSOLUTE = 29
    FLOOR = 30
    SQRT = 31
    POWER = 32
    EXP = 33
    LOG = 34
    SIN = 35
    COS = 36
    ARCTAN2 = 37
    TANH = 38


ZERO = wp.constant(wp.float64(0.0))
ONE = wp.constant(wp.float64(1.0))


@wp.func
def truth(condition: bool) -> wp.float64:
    return wp.where(condition, ONE, ZERO)


@wp.func
def arithmetic(op: int, x: wp.float64, y: wp.float64) -> wp.float64:
    if op == Op.ADD:
        return x + y
    if op == Op.SUBTRACT:
        return x - y
    if op == Op.MULTIPLY:
        return x * y
    if op == Op.DIVIDE:
        return x / y
    if op == Op.MINIMUM:
        return wp.where(x < y or wp.isnan(x), x, y)
    if op == Op.MAXIMUM:
        return wp.where(x > y or wp.isnan(x), x, y)
    if op == Op.LESS:
        return truth(x < y)
    if op == Op.LESS_EQUAL:
        return truth(x <= y)
    if op == Op.EQUAL:
        return truth(x == y)
    if op == Op.ABSOLUTE:
        return wp.abs(x)
    if op == Op.FLOOR:
        return wp.floor(x)
    if op == Op.SQRT:
        return wp.sqrt(x)
    if op == Op.POWER:
        return wp.pow(x, y)
    if op == Op.EXP:
        return wp.exp(x)
    if op == Op.LOG:
        return wp.log(x)
    if op == Op.SIN:
        return wp.sin(x)
    if op == Op.COS:
        return wp.cos(x)
    if op == Op.ARCTAN2:
        return wp.atan2(x, y)
    return wp.tanh(x)


@wp.func
def scrambled(word: wp.uint32) -> wp.uint32:
    """MurmurHash3's finalizer: each bit of the result depends on every bit of the word."""
    x = (word ^ (word >> wp.uint32(16))) * wp.uint32(-2048144789)  # 0x85EBCA6B: Warp reads a literal as an int32
    x = (x ^ (x >> wp.uint32(13))) * wp.uint32(-1028477387)  # 0xC2B2AE35
    return x ^ (x >> wp.uint32(16))


@wp.func
def gaussian(stream: int, seed: wp.float64, tick: wp.float64) -> wp.float64:
    """A standard normal number that depends on nothing but its arguments, by the Box-Muller transform."""
    key = scrambled(wp.uint32(stream) ^ scrambled(wp.uint32(wp.int64(seed))))
    first = scrambled(scrambled(wp.uint32(wp.int64(tick)) + key) ^ key)
    unit = wp.float64(wp.static(2.0**-32))
    radius = wp.sqrt(wp.float64(-2.0) * wp.log((wp.float64(first) + wp.float64(0.5)) * unit))
    return radius * wp.cos(wp.float64(wp.static(2.0 * math.pi)) * unit * wp.float64(scrambled(first + key)))
