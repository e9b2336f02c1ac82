import pytest

import lexweave

SYNONYM_PAIRS = """
    buy/purchase begin/start big/large injured/wounded help/aid job/task fire/blaze rise/climb
    stop/halt try/attempt country/nation leader/chief speak/talk need/require choose/select
    home/house answer/reply stay/remain happen/occur allow/permit entire/whole quick/rapid
"""


def test_network_sampling_meets_quotas_and_improves_synonym_ranks(news):
    options = {"dim": 32, "min_count": 2, "epochs": 10, "smoothing": 0, "near_quota": 0.3}
    plain, informed = (
        lexweave.embed(news, network=network, phrases="none", quiet=True, **options)
        for network in (None, "wordnet")
    )
    for quota in informed.manifest["quotas"].values():
        assert quota["reached"] == pytest.approx(quota["asked"], rel=0.1)
    pairs = [pair.split("/") for pair in SYNONYM_PAIRS.split()]
    pairs = [pair for pair in pairs if all(word in plain.words for word in pair)]
    assert len(pairs) >= 14
    plain_rank_sum = sum(plain.words.rank(*pair) for pair in pairs)
    # The ratio is between 0.45 and 0.55, depending on the seed and the type of processor.
    assert sum(informed.words.rank(*pair) for pair in pairs) < 0.65 * plain_rank_sum
