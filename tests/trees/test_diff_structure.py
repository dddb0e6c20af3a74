"""The structural diff: short edit lists of the right kinds, which turn A into B."""

import random

import pytest
from apted import APTED
from apted.helpers import Tree
from hypothesis import given, settings
from hypothesis import strategies as st
from patching import apply_edits

from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.diff.structure import Structure

X, Y = "(if (in-region 1 2 3 4) (mvn) (mve))", "(if (not (between 0 x 5)) (mvs) (pickmove))"
MOVES = [["mve"], ["mvw"], ["mvn"], ["mvs"]]


def edits_between(old, new):
    """The edits, once they are seen to turn the old text into the new."""
    a, b = (read_all(Source("test", text)) for text in (old, new))
    edits = Structure(a, b).edits
    patched = apply_edits([form for form, _ in a], edits)
    assert write(patched) == write([form for form, _ in b])
    return edits


def summary(edit):
    return " ".join([edit.kind, *(write(side.form) for side in (edit.old, edit.new) if side)])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(if a b c)", "; note\n(IF a\n  #| x |# b c)", []),
        ("'a", "(quote a)", []),
        ("(f 1)", "(f 1.0)", ["changed 1 1.0"]),
        ("(f 0.0)", "(f -0.0)", ["changed 0.0 -0.0"]),
        ('(f "a")', "(f a)", ['changed "a" a']),
        ("(f mvn)", "(f (mvn))", ["changed mvn (mvn)"]),
        (f"(and {X} b)", f"(or {X} b)", ["changed and or"]),
        ("(choice a b)", "(choice a c b)", ["inserted c"]),
        ("(choice a c b)", "(choice a b)", ["deleted c"]),
        (X, f"(if (< x 1) {X} (mvw))", ["wrapped <kept> (if (< x 1) <kept> (mvw))"]),
        (f"(not (not {X}))", X, ["unwrapped (not (not <kept>)) <kept>"]),
        (f"(if a {X} {Y})", f"(if a {Y} {X})", [f"moved {X} {X}"]),
        (f"(f (g {X} a) (h b))", f"(f (g a) (h b {X}))", [f"moved {X} {X}"]),
        ("(a b . c)", "(a b . d)", ["changed c d"]),
        ("#(1 2 3)", "#(1 3)", ["deleted 2"]),
        ("", "(mvn)", ["inserted (mvn)"]),
        ("(defun f () 1) (f)", "(defun f () 2) (f)", ["changed 1 2"]),
        ('(in-world "a") (mvn)', "(mvn)", ['deleted (in-world "a")']),
    ],
)
def test_edits(old, new, expected):
    assert [summary(edit) for edit in edits_between(old, new)] == expected


def test_common_leaves_that_trade_places_are_no_move():
    edits = edits_between("(if a (mvn) (mve))", "(if a (mve) (mvn))")
    assert len(edits) == 2
    assert "moved" not in [edit.kind for edit in edits]


def test_subtrees_that_trade_distant_places_are_two_moves():
    frame = "(if a (if b {} (mvw)) (if c (mvs) {}))"
    edits = edits_between(frame.format(X, Y), frame.format(Y, X))
    assert [edit.kind for edit in edits] == ["moved", "moved"]


def test_a_subtree_that_moves_into_new_code_leaves_a_hole_there():
    edits = edits_between(f"(f (g {X} a b) (h b c d))", f"(f (g a b) (h b c d (not {X})))")
    assert sorted(map(summary, edits)) == ["inserted (not <moved>)", f"moved {X} {X}"]


def test_edits_do_not_fit_another_program():
    edits = edits_between("(f 1)", "(f 2)")
    with pytest.raises(AssertionError, match="another program"):
        apply_edits([form for form, _ in read_all(Source("test", "(f 3)"))], edits)


def spell(tree):
    return f"({' '.join(map(spell, tree))})" if isinstance(tree, list) else str(tree)


def grown(rng, levels):
    if levels == 0 or rng.random() < 0.1:
        return list(rng.choice(MOVES))
    test = ["in-region", *(rng.randrange(5) for _ in range(4))]
    return ["if", test, grown(rng, levels - 1), grown(rng, levels - 1)]


def places(tree):
    for index, child in enumerate(tree[1:], 1):
        yield tree, index
        if isinstance(child, list):
            yield from places(child)


def mutate(rng, holder):
    """Replace, wrap, unwrap or swap a subtree of the one tree in `holder`."""
    parent, index = rng.choice(list(places(holder)))
    old = parent[index]
    if not isinstance(old, list):
        parent[index] = old + 1
    elif (luck := rng.random()) < 0.3:
        parent[index] = ["if", ["<", "x", 3], old, grown(rng, 1)]
    elif luck < 0.5 and old[0] == "if":
        parent[index] = old[2]
    elif luck < 0.7 and old[0] == "if":
        old[2], old[3] = old[3], old[2]
    else:
        parent[index] = grown(rng, 2)


def for_apted(tree):
    return Tree(tree[0], *map(for_apted, tree[1:])) if isinstance(tree, list) else Tree(str(tree))


def test_edit_lists_are_no_longer_than_apteds_or_the_mutations_made():
    rng, edits, mutations = random.Random(0), 0, 0
    for count in [1, 2, 3] * 15:
        holder = ["top", grown(rng, 3)]
        old, before = spell(holder), for_apted(holder)
        for _ in range(count):
            mutate(rng, holder)
        found = edits_between(old, spell(holder))
        assert len(found) <= APTED(before, for_apted(holder)).compute_edit_distance()
        edits, mutations = edits + len(found), mutations + count
    assert edits <= 1.25 * mutations


def test_large_trees_need_about_one_edit_a_mutation():
    rng = random.Random(1)
    holder = ["top", ["if", "a", grown(rng, 9), grown(rng, 9)]]
    old = spell(holder)
    for _ in range(25):
        mutate(rng, holder)
    assert len(edits_between(old, spell(holder))) <= 35


def balanced(levels):
    return "(mvn)" if levels == 0 else "(if a {0} {0})".format(balanced(levels - 1))


REPETITIVE = {
    "balanced": balanced(6),
    "wide": "(progn" + " (mvn)" * 500 + ")",
    "deep": "(if a (mvn) " * 1500 + "(mvn)" + ")" * 1500,
    "alternating": "(progn" + " (mvn) (mve)" * 200 + ")",
}


@pytest.mark.parametrize("shape", REPETITIVE)
@pytest.mark.parametrize("count", [1, 3])
def test_each_changed_leaf_is_one_edit_among_repeated_leaves(shape, count):
    rng, old = random.Random(2), REPETITIVE[shape]
    for _ in range(2):
        pieces = old.split("(mvn)")
        leaves = ["(mvn)"] * (len(pieces) - 1) + [""]
        for place in rng.sample(range(len(pieces) - 1), count):
            leaves[place] = "(mvs)" if count > 1 else "(mve)"
        new = "".join(piece + leaf for piece, leaf in zip(pieces, leaves, strict=True))
        assert [edit.kind for edit in edits_between(old, new)] == ["changed"] * count


def test_a_long_list_with_items_added_and_removed():
    items = [str(n % 7) for n in range(2000)]
    new = ["a", *items[:500], *items[503:1500], "b", "c", *items[1500:-1]]
    assert len(edits_between(spell(["f", *items]), spell(["f", *new]))) == 7


ATOMS = st.sampled_from(["a", "b", "1", "1.0", "nil", '"("', X, Y, "(in-region 1 2 3 4)"])
FORMS = st.recursive(
    ATOMS,
    lambda inner: st.builds(
        lambda frame, items: frame.format(" ".join(items)),
        st.sampled_from(["({})", "(f {})", "(g {})", "#({})", "(a {} . b)", "'({})"]),
        st.lists(inner, max_size=4),
    ),
    max_leaves=15,
)
FILES = st.lists(FORMS, max_size=3).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(FILES, FILES)
def test_applying_the_edits_to_any_a_gives_b(old, new):
    assert edits_between(old, old) == []
    edits_between(old, new)
