"""Advances a simulated backend."""


def step(backend, count):
    for _ in range(count):
        backend.step()
    return backend.observe([]).state
