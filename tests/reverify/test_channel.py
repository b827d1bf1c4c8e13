"""Only the records that a receiver expects get through, and they arrive as they were sent."""

import math
import os
import pickle
import socket
import struct

import pytest
import torch

from reverify.errors import Failure
from reverify.runtime.arena import CPU, Arena
from reverify.runtime.layout import ArenaName, Slot
from reverify.runtime.orders import Outputs
from reverify.sandbox.channel import Channel, Done, GarbledError
from schemas import Reason


@pytest.fixture
def ends():
    one, other = socket.socketpair()
    with one, other:
        yield Channel(one), Channel(other)


@pytest.fixture
def arena():
    yield (made := Arena.create(ArenaName.OUTPUTS, 2**16, CPU))
    made.release()


def test_a_tree_arrives_with_its_types(ends, arena):
    plain = [True, 1, 1.0, 2**70, "\ud800", None, math.inf, torch.half, (), {"value": []}]
    ends[0].send(Outputs(layout=arena.write({"plain": plain, "tensors": (torch.arange(6).view(2, 3).T,)})))
    tree = arena.read(ends[1].receive(Outputs).layout, CPU, copy=True)
    assert repr(tree["plain"]) == repr(plain)
    assert tree["tensors"][0].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_the_receiver_gets_the_class_that_was_sent(ends):
    ends[0].send(failure := Failure(reason=Reason.EXCEPTION, detail="x"))
    assert ends[1].receive(Done | Failure) == failure


@pytest.mark.parametrize(
    "body",
    [
        b'["Outputs", {"layout": {"value": 1}}]',
        b'["Done", {"speedup": 100}]',
        b'["Failure", {"reason": "none", "detail": ""}]',
        b'[["Done"], {}]',
        b'{"result": {}}',
        b"[" * 100_000,
        pickle.dumps(Done()),
    ],
    ids=["unexpected", "extra field", "wrong value", "no name", "no record", "too deep", "pickle"],
)
def test_anything_else_is_garbled(body, ends):
    ends[0].socket.sendall(struct.pack("!I", len(body)) + body)
    with pytest.raises(GarbledError):
        ends[1].receive(Done | Failure)


@pytest.mark.parametrize(("offset", "stride"), [(2**16, 1), (0, 2**20), (4, 1)])
def test_a_layout_cannot_reach_outside_its_arena(offset, stride, arena):
    slot = Slot(memory=ArenaName.OUTPUTS, offset=offset, shape=[2], strides=[stride], dtype="float32")
    with pytest.raises(ValueError, match="outside the arena"):
        arena.read(slot, CPU)


def test_an_arena_cannot_be_shrunk_even_where_python_lacks_the_calls_as_condas_does(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    monkeypatch.delattr("fcntl.F_ADD_SEALS", raising=False)
    arena = Arena.create(ArenaName.OUTPUTS, 2**16, CPU)
    with pytest.raises(PermissionError):
        os.ftruncate(arena.descriptors[0], 1)
    assert not os.get_inheritable(arena.descriptors[0])
    arena.release()
