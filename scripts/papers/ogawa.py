"""Ogawa and Takahashi: 500 isolated words from children, by models of adults, of children and of their clusters."""

from collections.abc import Iterator

from engine.adaptation.speaker import Facts, Speaker
from scripts.papers import speech
from scripts.papers.lab import Lab
from scripts.papers.tables import Column, ages, comparison
from scripts.tasks import grammar_of

_CHILDREN = {"children": ages(6, 15), "6–7": ages(6, 7), "8–10": ages(8, 10), "11–15": ages(11, 15)}
_ADULTS: dict[str, Column] = {
    "men": lambda row: row.gender == "m" and ages(speech.ADULT_FROM)(row),
    "women": lambda row: row.gender == "f" and ages(speech.ADULT_FROM)(row),
}
_GROUPINGS = {"by age: 6–7, 8–10, 11–15": [8, 11], "by age: 6–7, 8–12, 13–15": [8, 13]}


def tables(lab: Lab) -> Iterator[str]:
    grammar, (children, adults) = grammar_of("child-words"), speech.learners(lab)
    young, grown = speech.words(lab, "child"), speech.words(lab, "adult")
    voices = {
        "child": children,
        "adult": adults,
        "female": [row for row in adults if row.gender == "f"],
        "male": [row for row in adults if row.gender == "m"],
    }
    models = {name: lab.train(f"ogawa {name}", rows, "ogawa") for name, rows in voices.items()}
    heard = {name: lab.hear(model, young, grammar) + lab.hear(model, grown, grammar) for name, model in models.items()}
    yield comparison("Ogawa: baselines", heard, _CHILDREN | _ADULTS)

    # The paper's adult model has its own tree. Here routes share one, so this model is trained on both generations.
    both = lab.train("ogawa both", [*children, *adults], "ogawa")
    child = Speaker("", Facts(generation="child"))
    heard = {
        "child": lab.hear(both, young, grammar, "generation", speaker=lambda _: child, label="child"),
        "automatic, cluster 3 from adult": lab.hear(both, young, grammar, "cluster"),
    }
    yield comparison("Ogawa: clusters, in a model of children and adults", heard, _CHILDREN)

    heard = {
        "child": lab.hear(models["child"], young, grammar),
        "automatic": lab.hear(models["child"], young, grammar, "cluster"),
    }
    for name, starts in _GROUPINGS.items():
        model = lab.train("ogawa ages", children, "ogawa", voices={"cluster_ages": starts})
        heard[name] = lab.hear(model, young, grammar, "cluster")
    heard["automatic, cluster 3 from adult"] = lab.hear(both, young, grammar, "cluster")
    yield comparison("Ogawa: clusters", heard, _CHILDREN)
