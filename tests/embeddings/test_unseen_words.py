import lexweave


def test_unseen_lemmas_get_vectors_near_their_synonyms(news):
    result = lexweave.embed(news, network="wordnet", unseen_words=True, quiet=True)
    words = result.words
    assert words.get_vecattr("constabulary", "count") == 0
    assert words.most_similar("constabulary", restrict_vocab=1500)[0][0] == "police"
    assert len(words) == len(set(words.index_to_key)) == len(result.table("words"))
