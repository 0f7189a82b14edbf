from chaos.trial import Trial


def test_a_short_chaos_run_has_no_duplicate_and_no_slot_unaccounted_for():
    tally = Trial(firings=250, with_pods=15).run()

    print(tally.report())
    assert tally.firings >= 250
    assert tally.starts >= 15
    assert (tally.duplicates, tally.unaccounted) == ([], [])
