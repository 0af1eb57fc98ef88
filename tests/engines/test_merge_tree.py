from hypothesis import given
from hypothesis import strategies as st

from ftops.engines.merge_tree import Subtree, merge_all, merge_subtrees


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_the_order_of_merging_does_not_depend_on_who_holds_what(workers):
    def pair(left, right):
        return left, right

    leaves = [Subtree(number, 1, number) for number in range(len(workers))]
    held = [[leaf for leaf in leaves if workers[leaf.first] == worker] for worker in range(4)]
    merged = [subtree for own in held for subtree in merge_subtrees(own, pair)]
    assert merge_all(sorted(merged, key=lambda subtree: subtree.first), pair) == merge_all(
        leaves, pair
    )
