"""Runs the machine code of Maxwell and Pascal on a model of one warp and its reconvergence stack.

SSY, PBK, PCNT and CAL push the active lanes. SYNC, BRK, CONT and RET make lanes wait for the nearest
such entry, and a branch that parts the lanes pushes those that it leaves behind. When no lane is
active, the top entry goes on.

Each word of memory is 0 or 1 at random, and for a volatile load or an atomic anew each time. So are the first ten words of the parameters, for
all lanes alike; the others are masks of all lanes. Integer instructions that steer branches are
computed; any other gives a hash of its operands, so lanes that agree on those still agree.
"""

import operator
import random
import re
import subprocess
from dataclasses import dataclass

LANES = range(8)
WORD = 0xFFFFFFFF
MOST_STEPS = 60_000
PARAMETERS = 0x140
WAITS_FOR = {"SYNC": "SSY", "BRK": "PBK", "CONT": "PCNT", "RET": "CAL", "EXIT": None}
LOGIC = {
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "PASS_B": lambda _, b: b,
}
ORDER = {
    name.upper(): getattr(operator, name)
    for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
LINE = re.compile(r"\s+/\*[0-9a-f]+\*/\s+\{?\s*(?:@(!?P\w+)\s+)?([\w.]+)([^;}]*)")


@dataclass
class Instruction:
    guard: str
    opcode: str
    modifiers: list
    operands: list
    targets: list


@dataclass
class Kernel:
    code: list
    labels: dict


def disassemble(nvdisasm, cubin):
    kernels = {}
    listing = subprocess.run(
        [nvdisasm, "-c", cubin], capture_output=True, text=True, check=True
    )
    for line in listing.stdout.splitlines():
        if found := re.match(r"\.text\.(\w+):", line):
            kernel = kernels[found[1]] = Kernel([], {})
        elif (found := re.match(r"\s*([.$][\w$]+):", line)) and kernels:
            kernel.labels[found[1]] = len(kernel.code)
        elif found := LINE.match(line):
            opcode, *modifiers = found[2].split(".")
            text = re.sub(r"\(\*.*|\.reuse|\.CC", "", found[3])
            operands = [operand.strip() for operand in text.split(",")]
            targets = re.findall(r"\.L_x_\d+|\$[\w$]+", found[3])
            kernel.code.append(
                Instruction(found[1] or "PT", opcode, modifiers, operands, targets)
            )
    return kernels


def signed(value):
    return value - (value >> 31 << 32)


class Lane(dict):
    def read(self, operand):
        if operand in self:
            return self[operand]
        if operand[0] == "[":
            return sum(map(self.read, operand[1:-1].split("+"))) & WORD
        if operand[0] == "!":
            return 1 - self.read(operand[1:])
        if operand[0] == "~":
            return ~self.read(operand[1:]) & WORD
        if operand[0] == "-":
            return -self.read(operand[1:]) & WORD
        return int(operand, 16) if operand.startswith("0x") else 0

    def write(self, operand, value):
        if operand not in ("RZ", "PT"):
            self[operand] = value & (1 if operand[0] == "P" else WORD)

    def compare(self, modifiers, a, b):
        as_number = int if "U32" in modifiers else signed
        return int(ORDER[modifiers[0]](as_number(a), as_number(b)))

    def compute(self, one, rng):
        name, modifiers, operands = (
            one.opcode.removesuffix("32I"),
            one.modifiers,
            one.operands,
        )
        value = [self.read(operand) for operand in operands if operand]
        if name in ("ISETP", "PSETP") and "X" not in modifiers:
            if name == "ISETP":
                test = self.compare(modifiers, value[2], value[3])
            else:
                test = LOGIC[modifiers[0]](value[2], value[3])
            self.write(operands[0], LOGIC[modifiers[-1]](test, value[4]))
            self.write(operands[1], LOGIC[modifiers[-1]](1 - test, value[4]))
        elif name in ("LOP", "LOP3") and operands[0][0] == "P":
            result = self.result(name, modifiers, value[1:], rng) & WORD
            self.write(operands[0], int((result == 0) == ("Z" in modifiers)))
            self.write(operands[1], result)
        elif re.fullmatch(r"[RP]\d+|PT", operands[0]) and name != "R2P":
            self.write(operands[0], self.result(name, modifiers, value, rng))
            if name.endswith("SETP"):
                self.write(operands[1], 1 - self.read(operands[0]))

    def result(self, name, modifiers, value, rng):
        if name == "LDG" and "CV" not in modifiers:
            return random.Random(value[1] ^ self["seed"] << 32).getrandbits(1)
        if name in ("LD", "LDG", "LDS", "ATOM", "ATOMS") or "X" in modifiers:
            return rng.getrandbits(1)
        if name in ("MOV", "S2R", "I2I"):
            return value[1]
        if name in ("IADD", "IADD3"):
            return sum(value[1:])
        if name in ("ISCADD", "LEA") and len(value) == 4:
            return (value[1] << value[3]) + value[2]
        if name == "SHL":
            return value[1] << min(value[2], 32)
        if name == "LOP":
            return LOGIC[modifiers[0]](value[1], value[2])
        if name == "LOP3":
            picks = [(value[1], 4), (value[2], 2), (value[3], 1)]
            rows = [
                sum((word >> bit & 1) * weight for word, weight in picks)
                for bit in range(32)
            ]
            return sum((value[4] >> row & 1) << bit for bit, row in enumerate(rows))
        if name == "FLO":
            return value[1].bit_length() - 1
        if name == "SEL":
            return value[1] if value[3] else value[2]
        if name == "ICMP":
            return value[1] if self.compare(modifiers, value[3], 0) else value[2]
        if name == "ISET":
            return -LOGIC[modifiers[-1]](
                self.compare(modifiers, value[1], value[2]), value[3]
            )
        return hash((len(name), *value[1:])) >> 7


class Warp:
    """`meetings` gets each shuffle, vote and barrier as it is issued: the instruction, and the values
    of its operands in each lane. `stores` has the addresses that each lane writes to.
    It goes on after a trap."""

    def __init__(self, kernel, seed):
        self.kernel = kernel
        self.rng = random.Random(seed)
        same = {
            f"c[0x0][{PARAMETERS + 4 * at:#x}]": self.rng.getrandbits(1)
            for at in range(10)
        }
        same |= {f"c[0x0][{PARAMETERS + 4 * at:#x}]": WORD for at in range(10, 48)}
        self.lanes = [
            Lane(
                same,
                PT=1,
                seed=seed,
                SR_LANEID=at,
                SR_EQMASK=1 << at,
                **{"SR_TID.X": at},
            )
            for at in LANES
        ]
        self.active = set(LANES)
        self.stack = []
        self.at = 0
        self.meetings = []
        self.has_trapped = False
        self.stores = [[] for _ in LANES]

    def run(self):
        for _ in range(MOST_STEPS):
            while not self.active:
                if not self.stack:
                    return True
                _, self.at, self.active = self.stack.pop()
            one = self.kernel.code[self.at]
            self.at += 1
            self.issue(
                one, {at for at in self.active if self.lanes[at].read(one.guard)}
            )
        return False

    def issue(self, one, lanes):
        if one.opcode in ("SSY", "PBK", "PCNT"):
            self.stack.append(
                (one.opcode, self.kernel.labels[one.targets[0]], set(self.active))
            )
        elif not lanes:
            return
        elif one.opcode in ("BRA", "CAL"):
            self.jump(one, lanes)
        elif one.opcode in WAITS_FOR:
            self.leave(WAITS_FOR[one.opcode], lanes)
        elif one.opcode in ("SHFL", "VOTE", "BAR"):
            self.meet(one, lanes)
        elif one.opcode == "STG":
            for at in lanes:
                self.stores[at].append(self.lanes[at].read(one.operands[0]))
        elif one.opcode == "BPT":
            self.has_trapped = True
        elif one.opcode in ("BRX", "JMP", "JMX", "JCAL", "PRET"):
            raise NotImplementedError(one)
        else:
            for at in lanes:
                self.lanes[at].compute(one, self.rng)

    def jump(self, one, lanes):
        if one.opcode == "CAL":
            self.stack.append(("CAL", self.at, set(self.active)))
        elif lanes != self.active:
            self.stack.append(("DIV", self.at, self.active - lanes))
        self.at, self.active = self.kernel.labels[one.targets[0]], lanes

    def leave(self, kind, lanes):
        self.active = self.active - lanes
        for entry in reversed(self.stack):
            if entry[0] == kind:
                break
            entry[2].difference_update(lanes)
        if kind == "PCNT" and not self.active and self.stack[-1][0] == kind:
            self.at, self.active = self.stack[-1][1], set(self.stack[-1][2])

    def meet(self, one, lanes):
        values = {
            at: [self.lanes[at].read(text) for text in one.operands] for at in lanes
        }
        if "IDX" in one.modifiers and all(values[at][3] == at for at in lanes):
            for at in lanes:  # each reads its own, and so needs no other
                self.lanes[at].write(one.operands[1], values[at][2])
            return
        self.meetings.append((one, values))
        source = self.rng.choice(sorted(lanes))
        for at in lanes if one.opcode != "BAR" else ():
            if one.opcode == "SHFL":
                is_named = "IDX" in one.modifiers and values[at][3] in lanes
                self.lanes[at].write(
                    one.operands[1], values[values[at][3] if is_named else source][2]
                )
            else:
                ballot = sum(values[other][-1] << other for other in lanes)
                everyone = all(values[other][-1] for other in lanes)
                self.lanes[at].write(
                    one.operands[-2], everyone if "ALL" in one.modifiers else ballot > 0
                )
                if len(one.operands) == 3:
                    self.lanes[at].write(one.operands[0], ballot)
