"""Checks annotations under the real `torch.compile`. It needs PyTorch, so it is run by hand:

python torch_compile.py torch mstx      # the order of import
python torch_compile.py mstx torch
"""

import contextlib
import functools
import importlib
import sys

for name in sys.argv[1:]:
    importlib.import_module({"torch": "torch._dynamo"}.get(name, name))

import torch  # noqa: E402

import mstx  # noqa: E402
from mstx import annotate, mark  # noqa: E402

LAYERS = mstx.Domain("layers")


def functions(x):
    mark("mark")
    mstx.mark(message=f"shape {x.shape[0]}", stream=None)
    range_id = mstx.range_start("range", None)
    x = x + 1
    mstx.range_end(range_id)
    mstx.range_end(rangeId=range_id)
    mstx.range_end(range_id=range_id)
    mstx.range_end(mstx.range_start("io", None, domain="io", args={"x": x}), domain="io", args={"n": 1})
    mstx.range_push("pushed", args={"rows": x.shape[0]})
    mstx.counter("sum", x.sum(), domain="train")
    mstx.range_pop()
    return x + mstx.get_tool_id() + mstx.is_attached()


def blocks(x):
    with (
        annotate("outer"),
        mstx.annotate("inner", domain=LAYERS, args={"n": 1}),
        annotate("named", domain="named"),
    ):
        return x * 2


def domains(x):
    LAYERS.mark("mark", args={"n": 1})
    LAYERS.counter("rows", 3)
    LAYERS.range_end(LAYERS.range_start("range"))
    with LAYERS.annotate("block"):
        return x * 3


@mstx.annotate("decorated", domain=LAYERS)
def decorated(x):
    return x - 1


@mstx.annotate
def items(x):
    yield x
    yield x + 1


def plain(function):
    return functools.wraps(function)(lambda x: function(x))


@mstx.annotate
@contextlib.contextmanager
def manager():
    yield 2


@mstx.annotate
@plain
def wrapped_items(x):
    yield x


def stacked(x):
    with manager() as factor:
        return sum(wrapped_items(x)) * factor


class Model(torch.nn.Module):
    @mstx.annotate
    def forward(self, x):
        return decorated(x) + sum(items(x))


def with_graph_break(x):
    with annotate("broken"):
        x = x + 1
        torch._dynamo.graph_break()
        return x * 2


def graphs_of(function, **options):
    graphs = []
    compiled = torch.compile(function, backend=lambda graph, _: graphs.append(graph) or graph, **options)
    for _ in range(2):
        assert torch.equal(compiled(torch.ones(3)), function(torch.ones(3)))
    return len(graphs)


# More decorated functions than Dynamo will compile for one code object.
many = [mstx.annotate(eval(f"lambda x: x + {number}")) for number in range(12)]
for function in [functions, blocks, domains, decorated, stacked, Model(), *many]:
    assert graphs_of(function, fullgraph=True) == 1, function
assert graphs_of(with_graph_break) == 2
print("ok with torch", torch.__version__)
