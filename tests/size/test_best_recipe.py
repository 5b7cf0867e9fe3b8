from mmkit.size.recipes import best_recipe
from mmkit.size.tradeoff import Point


def test_neither_a_lossy_recipe_nor_a_larger_vocabulary_wins():
    points = {
        "minimind": Point("a", 6400, 2.0),
        "bert": Point("b", 6400, 3.0, unknown_rate=0.1, round_trip_rate=0.5),
        "unigram": Point("c", 9000, 2.8),
    }
    assert best_recipe(points).key == "size.lab_recipe_best"
    winner = best_recipe(points | {"compact": Point("d", 6400, 2.5)})
    assert "compact" in str(winner) and "20.0% fewer" in str(winner)
