from engine.language.telephone import with_lost_endings

SIX, SICK, YES = ("S", "IH", "K", "S"), ("S", "IH", "K"), ("Y", "EH", "S")


def test_a_long_word_may_lose_its_last_fricative():
    assert with_lost_endings({"six": (SIX,), "yes": (YES,)}) == {"six": (SIX, SICK), "yes": (YES,)}


def test_but_not_where_that_makes_it_another_word():
    words = {"six": (SIX,), "sick": (SICK,)}
    assert with_lost_endings(words) == words
