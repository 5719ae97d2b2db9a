"""Fits a small model with DistributedDataParallel, and loses no step when the number of workers changes.

torchrun starts this program afresh on every worker after each change. Before that, it sends SIGTERM.
"""

import os
import signal
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, nn

STEPS = int(os.environ["STEPS"])
SAVE_EVERY = 25  # bounds what a crash costs, since that gives no warning
OUTPUT = Path("/output")  # shared by all pods
CHECKPOINT = OUTPUT / "checkpoint.pt"


def restore(model, optimizer):
    """Load the checkpoint, if there is one. Return the number of steps that are done."""
    if not CHECKPOINT.exists():
        return 0
    state = torch.load(CHECKPOINT)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return state["step"]


def save(model, optimizer, step):
    """Write beside the checkpoint and rename, so that a kill never leaves half of one."""
    draft = OUTPUT / "checkpoint.draft"
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, draft)
    draft.rename(CHECKPOINT)


def train_one_step(model, optimizer):
    inputs = torch.rand(32, 4)
    targets = inputs.prod(dim=1, keepdim=True)
    loss = nn.functional.mse_loss(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    time.sleep(0.2)  # stands for the work of a real model
    return loss.item()


def record(step, loss):
    """Add a row to progress.csv: the time, the step, the number of workers and the loss."""
    with (OUTPUT / "progress.csv").open("a") as progress:
        print(f"{time.time():.2f},{step},{distributed.get_world_size()},{loss:.6f}", file=progress)


def all_must_stop(told_to_stop):
    """Whether any worker got SIGTERM. A shrink tells only those that go, but all must stop after the same step."""
    flag = torch.tensor(int(told_to_stop.is_set()))
    distributed.all_reduce(flag, distributed.ReduceOp.MAX)
    return bool(flag)


def main():
    model = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    # With GPUs, use "nccl". By default, workers would wait half an hour for one whose node has gone silent.
    distributed.init_process_group("gloo", timeout=timedelta(minutes=1))
    is_first = distributed.get_rank() == 0
    done = restore(model, optimizer)
    shared_model = nn.parallel.DistributedDataParallel(model)
    print(f"{distributed.get_world_size()} workers go on after step {done}", flush=True)

    # Up to here there is nothing to save, so SIGTERM may end the program at once.
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())

    for step in range(done + 1, STEPS + 1):
        loss = train_one_step(shared_model, optimizer)
        stopping = all_must_stop(told_to_stop)
        if is_first:
            record(step, loss)
            if stopping or step % SAVE_EVERY == 0 or step == STEPS:
                save(model, optimizer, step)
        if stopping:
            distributed.barrier()  # nobody starts again before the checkpoint is there
            sys.exit("Stopped for a change of workers.")  # after status 0, torchrun would not start us again
    del shared_model  # if it outlives the group, torch can hang when it is freed
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
