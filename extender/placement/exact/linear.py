"""Capacity constraints that stay exact for 64-bit amounts."""

from collections.abc import Sequence
from math import gcd

from ortools.sat.python.cp_model import CpModel, IntVar, LinearExpr

Term = tuple[int, IntVar, int]  # amount, count, and the count's upper bound

_SAFE = 2**52  # CP-SAT refuses a sum that could overflow, and its relaxation works in doubles
_LIMB = 2**31


def at_most(model: CpModel, terms: Sequence[Term], capacity: int) -> None:
    worst = sum(amount * most for amount, _, most in terms)
    if worst <= capacity:
        return
    step = gcd(*(amount for amount, _, _ in terms))
    amounts, counts = [amount // step for amount, _, _ in terms], [count for _, count, _ in terms]
    capacity //= step
    if worst // step < _SAFE:
        model.add(LinearExpr.weighted_sum(counts, amounts) <= capacity)
        return
    # Long addition: the low halves carry into the high ones.
    carry = model.new_int_var(0, sum(most for _, _, most in terms), "")
    model.add(LinearExpr.weighted_sum(counts, [a % _LIMB for a in amounts]) <= capacity % _LIMB + carry * _LIMB)
    model.add(LinearExpr.weighted_sum(counts, [a // _LIMB for a in amounts]) + carry <= capacity // _LIMB)
