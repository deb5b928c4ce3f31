"""Artists who bid for plays, and the revenue that a study measures."""

import numpy as np
import pytest

import simrec
from simrec import DAY
from simrec.data.realism.reference_runs import reference
from simrec.service.loop import simulate
from simrec.world.config import WorldConfig
from simrec.world.world import World


class HighestBidder(simrec.Agent):
    def serve(self, requests):
        return requests.best(np.tile(requests.catalogue.bid, (len(requests), 1)))


def follow(days=9, **settings):
    """Returns the world, and by day and artist the payments, the charged plays and the public bid."""
    config = WorldConfig(**{"listeners": 100, "tracks": 400, "promoting_share": 0.3} | settings)
    world = World(config, 0, 0, days)
    rows = []

    def on_day(day):
        artist = world.catalogue.artist[day.events["track"]]
        charged = ~day.events["organic"] & (day.events["played"] >= 0.5)
        bids = np.zeros(world.capacity.artists)
        bids[world.catalogue.artist] = world.catalogue.bid
        paid = np.bincount(artist, world.revenue(day.events), len(bids))
        rows.append([paid, np.bincount(artist, charged, len(bids)), bids])

    simulate(reference(config), world, days, on_day)
    return world, *np.transpose(rows, (1, 0, 2))


def test_with_ample_budgets_each_charged_play_pays_its_bid():
    _, paid, plays, bids = follow(promotion_budget=1e6, promotion_bid=2)
    np.testing.assert_allclose(paid, plays * bids, rtol=1e-6)
    assert 1 < np.median(bids[bids > 0]) < 4
    assert 0.15 < (bids[0, :50] > 0).mean() < 0.45


def test_nobody_pays_more_than_their_budget_and_their_bid_rests_until_monday():
    world, paid, _, bids = follow(promotion_budget=0.05)
    budgets = world.music.artists["budget"]
    assert (paid[:7].sum(0) <= budgets * (1 + 1e-6)).all()
    spent = np.isclose(paid[:6].sum(0), budgets) & (budgets > 0)
    assert spent.sum() > 3
    assert (bids[6, spent] == 0).all()
    assert (bids[7, spent] > 0).all()


def test_promotion_alone_changes_no_play(listen):
    columns = ["listener", "time", "track", "played"]
    plain, _, world = listen(days=2)
    assert listen(days=2, promoting_share=0.5)[0][columns].tolist() == plain[columns].tolist()
    assert not world.catalogue.bid.any()
    assert world.revenue(plain[plain["time"] > DAY]) is None


def test_an_agent_that_follows_the_bids_earns_more_and_pleases_less(run, tiny):
    promotion = {"world.promoting_share": 0.2, "world.promotion_budget": 10}
    study = run(tiny("radio", "highest_bidder"), plugins=[HighestBidder], overrides=promotion)
    means = study.summary.set_index(["metric", "arm"])["mean"]
    assert means["revenue", "highest_bidder"] > 2 * means["revenue", "radio"] > 0
    assert means["promoted_share", "highest_bidder"] == pytest.approx(1, abs=0.1)
    assert means["true_utility", "highest_bidder"] < means["true_utility", "radio"]
    assert "revenue" not in set(run(tiny("radio")).summary["metric"])
