"""The Python module's functions, domains and pools, as a tool that is not ours sees them."""

import pytest

from foreign import foreign_tool
from languages import run_python

pytestmark = pytest.mark.native

NET = "0xd0000000d"
HEAP = "0xe0000000e"


def calls(code, **options):
    attach, *lines = run_python(code, **{"tool": foreign_tool()} | options)
    assert attach == "attach"
    return lines


def test_the_vendors_four_functions():
    assert calls("""
        mstx.mark("plain"); mstx.mark("中文", 0x51); mstx.mark(stream=None, message="named")
        mstx.mark(); mstx.mark(None, -1); mstx.mark(type("Sub", (str,), {})("subclass"))
        mstx.range_start()
        wide = mstx.range_start(message="wide", stream=2**63)
        print(hex(wide), hex(mstx.get_tool_id()), mstx.is_attached())
        mstx.range_end(wide); mstx.range_end(rangeId=2**64 - 1); mstx.range_end(range_id=3); mstx.range_end()
        mstx.range_end(type("Index", (), {"__index__": lambda self: 4})())
    """) == [
        "mark plain 0",
        "mark 中文 0x51",
        "mark named 0",
        "mark NULL 0",
        "mark NULL 0xffffffffffffffff",
        "mark subclass 0",
        "start NULL 0",
        "start wide 0x8000000000000000",
        "0x100000001 0x1003 True",
        "end 0x100000001",
        "end 0xffffffffffffffff",
        "end 0x3",
        "end 0",
        "end 0x4",
    ]


def test_with_no_tool_everything_is_zero():
    assert run_python("""
        mstx.pause(); mstx.resume()
        print(mstx.mark("a"), mstx.range_start("b"), mstx.range_end(1))
        print(mstx.get_tool_id(), mstx.is_attached())
    """) == ["None 0 None", "0 False"]


def test_nuls_and_surrogates_are_escaped():
    assert calls(r"""
        mstx.mark("a\0b"); mstx.range_start("\udc80é\0")
        with mstx.annotate("\ud800", domain="\0\udfff"): pass
    """)[:4] == [
        r"mark a\0b 0",
        r"start \udc80é\0 0",
        r"domain_create \0\udfff",
        rf"domain_start {NET} \ud800 0",
    ]


@pytest.mark.parametrize("attached", [False, True])
def test_bad_arguments_raise_and_record_nothing(attached):
    code = """
        net, heap = mstx.Domain("net"), mstx.Heap(0, 1)
        print("checks")
        for function in (mstx.mark, mstx.range_start, mstx.annotate, net.mark, net.range_start, net.annotate):
            raises(TypeError, "message must be a str or None, not int", function, 1)
            raises(TypeError, "not bytes", function, b"x")
            raises(TypeError, "stream must be an int or None, not float", function, "x", stream=1.0)
            raises(OverflowError, "stream must fit in 64 bits", function, "x", stream=2**64)
            raises(TypeError, "unexpected keyword", function, colour=1)
            raises(TypeError, "multiple values", function, "x", message="y")
            raises(TypeError, "position", function, "x", None, None, None)
        for function in (mstx.range_end, net.range_end):
            raises(TypeError, "range id must be an int, not NoneType", function, None)
            raises(OverflowError, "64 bits", function, 2**64 + 1)
        raises(TypeError, "multiple values", mstx.range_end, rangeId=1, range_id=1)
        raises(TypeError, "position", mstx.get_tool_id, 1)
        raises(TypeError, "domain must be a Domain, a str or None", mstx.annotate, domain=1)
        raises(TypeError, "domain must be", mstx.Heap, 0, 1, domain=1)
        raises(TypeError, "not a class", mstx.annotate, int)
        raises(TypeError, "not str", mstx.annotate("x"), "y")
        raises(TypeError, "one function", mstx.annotate("x"))
        raises(TypeError, "", mstx.Annotation)
        raises(TypeError, "", mstx.Annotation.__enter__, 1)
        raises(TypeError, "", mstx.Domain, None)
        raises(TypeError, "", mstx.collect, 1)
        raises(TypeError, "", mstx.Region, "0", 1)
        raises(OverflowError, "", heap.region, 0, -1)
        raises(TypeError, "", heap.regions, [(0, 1), 2])
    """
    assert run_python(code, tool=attached and foreign_tool())[-1] == "checks"


def test_calls_work_while_the_interpreter_shuts_down():
    assert calls("""
        class Late:
            def __del__(self, annotate=mstx.annotate, mark=mstx.mark, TypeError=TypeError):
                with annotate("late", domain="new"):
                    try:
                        mark(1)
                    except TypeError:
                        mark("refused")
        late = Late()
    """) == ["domain_create new", f"domain_start {NET} late 0", "mark refused 0", f"domain_end {NET} 0"]


def test_no_reference_leaks():
    run_python("""
        message, net = "".join("message"), mstx.Domain("net")
        counts = lambda: [sys.getrefcount(it) for it in (message, net, mstx.Annotation)]
        before, blocks = counts(), sys.getallocatedblocks()
        for _ in range(2000):
            mstx.range_end(mstx.range_start(message)); net.mark(message)
            with mstx.annotate(message, domain=net), mstx.annotate(domain="named"): pass
            raises(TypeError, "", mstx.annotate, 1, domain=net)
        assert counts() == before and sys.getallocatedblocks() - blocks < 500
    """)


def test_a_domain_is_created_once_and_survives_pickling():
    assert calls("""
        import pickle
        net = mstx.Domain("net")
        net.mark("a", 0x51); net.range_end(net.range_start("b"))
        with net.annotate("c", stream=0x52): pass
        copy = pickle.loads(pickle.dumps(net))
        print(copy, copy.name, {net} == {copy}, net == "net")
    """) == [
        "domain_create net",
        f"domain_mark {NET} a 0x51",
        f"domain_start {NET} b 0",
        f"domain_end {NET} 0",
        f"domain_start {NET} c 0x52",
        f"domain_end {NET} 0x100000001",
        "mstx.Domain('net') net True False",
    ]


def test_annotations_and_all_that_a_wrapper_holds_can_be_pickled():
    """Ray's cloudpickle sends a function of `__main__` by value, with its closure and globals."""
    assert calls("""
        import inspect, pickle
        note = mstx.annotate("note", domain="net", stream=0x51)
        held = inspect.getclosurevars(note(len))
        pickle.loads(pickle.dumps([held.nonlocals, held.globals]))
        with pickle.loads(pickle.dumps(note)): pass
    """) == ["domain_create net", f"domain_start {NET} note 0x51", f"domain_end {NET} 0"]


def test_heaps_and_regions_end_only_when_told():
    assert calls("""
        with mstx.Heap(0x1000, 0x1000, device=3, domain="net") as heap:
            with heap.region(0x1000, 0x10) as region:
                region.set_permissions(mstx.Permissions.READ | mstx.Permissions.SHARED)
                raises(ValueError, "READ, WRITE and SHARED", region.set_permissions, 8)
            region.close()
            heap.regions(iter([(0x1100, 0x20), [0x1200, 0x30]])).close()
            heap.region(0x1300, 0x40)
            heap.free(0x1300)
            outlives = heap.region(0x1400, 0x50)
        raises(ValueError, "closed", outlives.set_permissions, 0)
        raises(ValueError, "closed", heap.region, 0, 1)
        outlives.close(); heap.close()
        mstx.Region(0x9000, 1).close()
        mstx.Heap(0x2000, 1)
    """) == [
        "domain_create net",
        f"heap_register {NET} 0 0 [0x3 0x1000 0x1000]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1000 0x10]",
        f"permissions {NET} 0x5 [0x1 0xf0]",
        f"regions_unregister {NET} [0x1 0xf0]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1100 0x20] [0x3 0x1200 0x30]",
        f"regions_unregister {NET} [0x1 0xf0] [0x1 0xf1]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1300 0x40]",
        f"regions_unregister {NET} [0 0x1300]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1400 0x50]",
        f"heap_unregister {NET} {HEAP}",
        "regions_register 0 0 0 [0 0x9000 0x1]",
        "regions_unregister 0 [0x1 0xf0]",
        "heap_register 0 0 0 [0 0x2000 0x1]",
    ]


def test_pausing_reaches_only_a_tool_that_offers_it():
    code = "mstx.pause(); mstx.resume()"
    assert calls(code, tool=foreign_tool(as_collector=True)) == ["pause", "resume"]
    assert calls(code) == []


@pytest.mark.parametrize("first", ["import torch._dynamo", "import mstx"])
def test_stand_ins_are_offered_to_dynamo_whichever_is_imported_first(tmp_path, first):
    """Against a stand-in for PyTorch. programs/python/torch_compile.py checks the real one."""
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch" / "_dynamo.py").write_text(
        "offered = []\ndef substitute_in_graph(native, **options):\n"
        "    return lambda _: offered.append(native)\n"
    )
    code = f"""
        import subprocess
        subprocess.run([sys.executable, "-c", '''if True:
            {first}
            import mstx, importlib.util
            assert importlib.util.find_spec("torch._dynamo")
            import torch._dynamo as dynamo
            print(*map(dynamo.offered.count, [mstx.mark, mstx.annotate]), type(dynamo.__loader__).__name__)
        '''])
    """
    assert run_python(code, cwd=tmp_path) == ["1 1 SourceFileLoader"]
