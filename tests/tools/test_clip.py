from toolrail.core.values import clip


def test_a_cut_is_marked():
    assert clip("abcdef", 6) == "abcdef"
    assert clip("abcdef", 2) == "ab… [truncated: 4 more characters]"
    assert clip("abcdef", 2, "dots") == "ab…"


def test_a_total_counts_both_cuts():
    assert clip(clip("x" * 900, 100), 3, "total") == "xxx… [truncated: 897 more characters]"
