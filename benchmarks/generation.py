"""Sona's encoder and beam search at its default size. It saves what a peer needs to do the same."""

import argparse
import json
from pathlib import Path

import torch
from stopwatch import SLATE, best_rate

from simrec import Setup
from simrec.data.realism.reference_runs import reference
from simrec.events import join
from simrec.metrics.offline import Replay
from simrec.service.loop import simulate
from simrec.world.config import WorldConfig
from simrec.world.world import World
from simrec_agents.shared.neural import SERVING_BATCH
from simrec_agents.shared.windows import Windows
from simrec_agents.sona.agent import Sona
from simrec_agents.sona.attention import HEAD_WIDTH
from simrec_agents.sona.config import SonaConfig

DAYS = 15


def main(description: Path, threads: int) -> None:
    world, days, config = World(WorldConfig(), 0, 0, DAYS), [], SonaConfig()
    simulate(reference(), world, DAYS, lambda day: days.append(day.events))
    # The time does not depend on the weights, so it stays untrained.
    agent = Sona(config, Setup(world.capacity, world.catalogue, SLATE, 40, 0, threads=threads))
    replay = Replay(join(days[:-1]), days[-1], world.catalogue, 40)
    requests = next(replay.batches(replay.queue_starts(), agent.history))[1]
    width = config.encoder.width
    t5 = {"d_model": width, "d_kv": HEAD_WIDTH, "d_ff": 2 * width, "num_heads": width // HEAD_WIDTH}
    t5 |= {"num_layers": config.encoder.layers, "num_decoder_layers": config.decoder_layers}
    sizes = {"t5": t5, "history": config.encoder.history, "beam": config.beam, "codes": agent.codes}
    description.write_text(json.dumps(sizes | {"ids": agent.trie.codes.tolist()}))

    @torch.no_grad()
    def work() -> dict[str, int]:
        for _, part in requests.batches(SERVING_BATCH):
            windows = Windows.of(part)
            agent.decoder.search(windows, agent.encoder(windows), agent.trie, config.beam)
        return {"requests": len(requests)}

    best_rate(work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    main(**vars(parser.parse_args()))
