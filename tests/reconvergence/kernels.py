"""Seeded kernels whose lanes part in every way, as PTX and as CUDA.

A probe is a butterfly shuffle by a number of its own. Its value numbers the rounds of the loops around
it, so lanes must pass it together if they have the same value there. It starts as threadIdx.y, which
is 0, since the assembler removes the shuffle of a constant. Its mask names all lanes, or beside a rule the active ones.
"""

import random

PARAMETERS = 8

# What the rules replace by loops and branches, or by shuffles and votes.
RULES = [
    "atom.global.add.noftz.bf16x2 x, [at], x;",
    "atom.global.add.noftz.f16 h, [at], h;",
    "ld.global.u32 x, [input+4]; setp.ne.u32 p, x, 0; @p atom.global.cas.b16 h, [at], h, 1;",
    "ld.global.u32 x, [input+4]; cp.async.ca.shared.global [tile], [at], 4, x;",
    "ld.global.u32 x, [input+4]; match.any.sync.b32 x, x, mask;",
    "redux.sync.add.u32 x, x, mask;",
    "mbarrier.arrive.shared.b64 _, [tile];",
    "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {x}, [tile];",
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {x, y}, {x, y}, {x}, {y, x};",
    "bar.sync 0;",
]


class Shapes:
    """Makes a tree of statements: (kind, parts...)."""

    def __init__(self, seed, with_rules):
        self.rng = random.Random(seed)
        self.count = 0
        self.rules = self.rng.sample(RULES, 2) if with_rules else []

    def number(self):
        self.count += 1
        return self.count

    def condition(self, share_of_uniform=0.2):
        def one():
            return (
                self.rng.randrange(PARAMETERS)
                if self.rng.random() < share_of_uniform
                else "load"
            )

        return self.rng.choice(
            [(one(),), (one(),), (one(), "||", one()), (one(), "&&", one())]
        )

    def block(self, depth, loops):
        return [self.statement(depth, loops) for _ in range(self.rng.randint(1, 2))]

    def statement(self, depth, loops):
        choice = self.rng.random()
        if depth == 0 or choice < 0.2:
            if self.rng.random() < 0.6 or self.count > 28:
                return ("work", self.number())
            return ("probe", self.number(), self.rules.pop() if self.rules else "")
        if choice < 0.45:
            ways = ["return", "trap"] + ["break", "continue", "leave"] * min(loops, 2)
            before = self.block(0, loops) if self.rng.random() < 0.6 else []
            return ("if", self.condition(), [*before, (self.rng.choice(ways),)], [])
        if choice < 0.75 or loops == 2:
            other = self.block(depth - 1, loops) if choice < 0.6 else []
            return ("if", self.condition(), self.block(depth - 1, loops), other)
        kind = self.rng.choice(["while", "do", "for"])
        return (kind, self.condition(0), self.block(depth - 1, loops + 1))

    def kernel(self):
        return [*self.block(3, 0), ("probe", 31, "")]


class PtxWriter:
    """Writes every jump as it is, which no compiler would."""

    def __init__(self, names_active):
        self.names_active = names_active
        self.lines = []
        self.loops = []
        self.labels = 0
        self.tests = 0

    def label(self):
        self.labels += 1
        return f"L{self.labels}"

    def test(self, term):
        """Returns a new predicate."""
        self.tests += 1
        source = (
            "global.u32 {}, [input]" if term == "load" else f"param.u32 {{}}, [u{term}]"
        )
        self.lines.append(
            f"add.u64 input, input, 256; ld.{source.format(f'v{self.tests}')};"
        )
        self.lines.append(f"setp.ne.u32 p{self.tests}, v{self.tests}, 0;")
        return f"p{self.tests}"

    def branch(self, condition, if_true, if_false):
        holds = self.test(condition[0])
        if len(condition) == 3:
            short_cut = (
                f"@{holds} bra {if_true};"
                if "||" in condition
                else f"@!{holds} bra {if_false};"
            )
            self.lines.append(short_cut)
            holds = self.test(condition[2])
        self.lines.append(f"@!{holds} bra {if_false}; bra {if_true};")

    def loop(self, kind, condition, body):
        top, start, latch, end = (self.label() for _ in range(4))
        counter = f"round{len(self.loops)}"
        self.lines.append(
            f"mov.u32 {counter}, 0; {top}: add.u32 {counter}, {counter}, 1;"
        )
        if kind == "while":
            self.branch(condition, start, end)
        self.lines.append(f"{start}:")
        self.loops.append((top if kind == "while" else latch, end))
        self.write(body)
        self.loops.pop()
        self.lines.append(f"{latch}:")
        if kind == "do":
            self.branch(condition, top, end)
        else:
            self.lines.append(f"setp.lt.u32 p, {counter}, 3; @p bra {top};")
        self.lines.append(f"{end}:")

    def write(self, block):
        for kind, *parts in block:
            if kind == "work":
                self.lines.append(f"st.volatile.global.u32 [at+{128 * parts[0]}], x;")
            elif kind == "probe":
                rounds = ["mov.u32 y, %tid.y;"] + [
                    f"shl.b32 y, y, 8; add.u32 y, y, round{at};"
                    for at in range(len(self.loops))
                ]
                mask = f"mask{parts[0]}"
                named = f"ld.param.u32 {mask}, [masks+{4 * parts[0]}];"
                self.lines += [
                    *rounds,
                    f"activemask.b32 {mask};" if self.names_active else named,
                ]
                self.lines.append(f"shfl.sync.bfly.b32 y, y, {parts[0]}, 31, {mask};")
                self.lines.append(parts[1].replace("mask", mask))
                self.lines.append("st.volatile.global.v2.u32 [at], {x, y};")
            elif kind == "if":
                yes, no, end = self.label(), self.label(), self.label()
                self.branch(parts[0], yes, no)
                self.lines.append(f"{yes}:")
                self.write(parts[1])
                self.lines.append(f"bra {end}; {no}:")
                self.write(parts[2])
                self.lines.append(f"{end}:")
            elif kind in ("while", "do", "for"):
                self.loop(kind, *parts)
            elif kind in ("return", "trap"):
                never = "mov.u32 y, %tid.x; setp.gt.u32 p, y, 99; @p trap;"
                self.lines.append("ret;" if kind == "return" else never)
            else:
                loop = self.loops[0 if kind == "leave" else -1]
                self.lines.append(f"bra {loop[kind != 'continue']};")


def ptx_kernel(name, tree, names_active):
    writer = PtxWriter(names_active)
    writer.write(tree)
    uniform = "".join(f", .param .u32 u{at}" for at in range(PARAMETERS))
    body = "\n".join(writer.lines)
    return f""".entry {name}(.param .u64 data{uniform}, .param .align 4 .b8 masks[128]) {{
.reg .b32 v<{writer.tests + 1}>; .reg .pred p<{writer.tests + 1}>;
.reg .b64 at, input; .reg .b32 x, y, mask<32>, round<2>; .reg .b16 h; .reg .pred p;
mov.u32 x, %tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, x, 8, at; cvt.u16.u32 h, x;
mov.b64 input, at;
{body}
ret;
}}
"""


def ptx_module(seeds, with_rules=False):
    kernels = [
        ptx_kernel(f"k{seed}", Shapes(seed, with_rules).kernel(), with_rules)
        for seed in seeds
    ]
    head = ".version 8.0\n.target sm_90\n.address_size 64\n.shared .align 16 .b8 tile[512];\n"
    return head + "".join(kernels)


def cuda_block(block, loops, name):
    def test(condition):
        terms = {"load": "*(in += 32)", "||": "||", "&&": "&&"}
        return " ".join(terms.get(term, f"u.is[{term}]") for term in condition)

    text = ""
    for kind, *parts in block:
        if kind == "work":
            text += f"at[{32 * parts[0]}] = 1;"
        elif kind == "probe":
            rounds = (
                "threadIdx.y"
                + " + round0" * (loops > 0)
                + " + (round1 << 8)" * (loops > 1)
            )
            text += f"*at = __shfl_xor_sync(u.masks[{parts[0]}], {rounds}, {parts[0]});"
        elif kind == "if":
            arms = [cuda_block(arm, loops, name) for arm in parts[1:]]
            text += f"if ({test(parts[0])}) {{ {arms[0]} }} else {{ {arms[1]} }}"
        elif kind in ("while", "do", "for"):
            end = name if loops else f"end{id(parts[1])}"
            counter = f"round{loops}"
            goes_on = {
                "while": "",
                "do": f"{counter} == 0 || ",
                "for": f"{counter} < 3 && ",
            }[kind]
            body = cuda_block(parts[1], loops + 1, end)
            text += f"for (int {counter} = 0; {goes_on}({test(parts[0])}); ++{counter}) {{ {body} }}"
            text += "" if loops else f"{end}:;"
        else:
            ways = {"leave": f"goto {name};", "trap": "if (threadIdx.x > 99) __trap();"}
            text += ways.get(kind, f"{kind};")
    return text


def cuda_module(seeds):
    text = f"struct Uniform {{ int is[{PARAMETERS}]; unsigned masks[32]; }};\n"
    for seed in seeds:
        body = cuda_block(Shapes(seed, False).kernel(), 0, "")
        text += f'extern "C" __global__ void k{seed}(int* data, Uniform u) {{\n'
        text += f"  volatile int* at = data + threadIdx.x; int* in = data + threadIdx.x; {body}\n}}\n"
    return text
