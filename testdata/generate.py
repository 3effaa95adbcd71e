#!/usr/bin/env python3
"""Writes the files in machines/ from the hardware facts below. See README.md."""

from pathlib import Path

MACHINES = Path(__file__).parent / "machines"

# The hybrid cube mesh: links between each two GPUs that have any.
CUBE_MESH = {
    (0, 1): 1, (0, 2): 1, (0, 3): 2, (0, 4): 2, (1, 2): 2, (1, 3): 1, (1, 5): 2, (2, 3): 2,
    (2, 6): 1, (3, 7): 1, (4, 5): 1, (4, 6): 1, (4, 7): 2, (5, 6): 2, (5, 7): 1, (6, 7): 2,
}


def pcie_class(a, b):
    """A place is (NUMA node, host bridge, switch, switch below that, ...)."""
    if a[0] != b[0]:
        return "SYS"
    if a[1] != b[1]:
        return "NODE"
    if len(a) == 2 or len(b) == 2 or a[2] != b[2]:
        return "PHB"
    return "PIX" if a == b else "PXB"


def write(name, gpus, nics, nvlinks, shape):
    """gpus: places. nics: (name, place). shape: sockets, nodes each, cores each, threads."""
    sockets, nodes_each, cores_each, threads = shape
    total = sockets * cores_each
    per_node = cores_each // nodes_each

    def cpus(node):
        starts = [node * per_node + thread * total for thread in range(threads)]
        if per_node == total:
            return f"0-{total * threads - 1}"
        return ",".join(f"{start}-{start + per_node - 1}" for start in starts)

    places = gpus + [place for _, place in nics]
    labels = [f"GPU{i}" for i in range(len(gpus))] + [f"NIC{i}" for i in range(len(nics))]
    lines = ["\t" + "\t".join(labels + ["CPU Affinity", "NUMA Affinity", "GPU NUMA ID"])]
    for i, place in enumerate(places):
        cells = [labels[i]]
        for j, other in enumerate(places):
            links = nvlinks(min(i, j), max(i, j)) if max(i, j) < len(gpus) else 0
            cells.append(" X " if i == j else f"NV{links}" if links else pcie_class(place, other))
        if i < len(gpus):
            cells += [cpus(place[0]), str(place[0]), "", "N/A"]
        lines.append("\t".join(cells))
    if nics:
        lines += ["", "NIC Legend:", ""] + [f"  NIC{i}: {nic[0]}" for i, nic in enumerate(nics)]
    (MACHINES / f"{name}.txt").write_text("\n".join(lines) + "\n")

    rows = ["# CPU,Core,Socket,Node"]
    for cpu in range(total * threads):
        core = cpu % total
        rows.append(f"{cpu},{core},{core // cores_each},{core // per_node}")
    (MACHINES / f"{name}.lscpu.txt").write_text("\n".join(rows) + "\n")


def mlx(places):
    return [(f"mlx5_{i}", place) for i, place in enumerate(places)]


MACHINES.mkdir(exist_ok=True)
write("dgx1-v100",
      [(i // 4, 0, i // 2) for i in range(8)],
      mlx([(i // 2, 0, i) for i in range(4)]),
      lambda a, b: CUBE_MESH.get((a, b), 0), (2, 1, 20, 2))
write("dgx2",
      [(i // 8, i // 4, 0, i // 2) for i in range(16)],
      mlx([(i // 4, i // 2, 0, i) for i in range(8)]),
      lambda a, b: 6, (2, 1, 24, 2))
write("dgx-a100",
      [(node, 0, 0, f"gpu{i}") for node in (3, 1, 7, 5) for i in range(2)],
      mlx([(node, 0, 0, f"nic{i}") for node in (3, 1, 7, 5) for i in range(2)]),
      lambda a, b: 12, (2, 4, 64, 2))
write("a800-bonded-nics",
      [(i // 4, i // 2, 0, f"gpu{i}") for i in range(8)],
      [(f"mlx5_bond_{i}", (i // 2, i, 0, "nic")) for i in range(4)],
      lambda a, b: 8, (2, 1, 32, 2))
write("v100-one-epyc",
      [(0, i // 2, 0) for i in range(8)], [],
      lambda a, b: CUBE_MESH.get((a, b), 0), (1, 1, 64, 2))
write("pcie-half-nvlink",
      [(i // 4, i // 2, 0) for i in range(8)], [],
      lambda a, b: 6 if b < 4 else 0, (2, 1, 32, 2))
write("rtx2080ti-bridged", [(0, 0), (0, 0)], [], lambda a, b: 2, (1, 1, 8, 2))
write("k80-two-boards", [(0, 0, i // 2) for i in range(4)], [], lambda a, b: 0, (1, 1, 6, 2))
write("h100-18-nics",
      [(i // 4, i, 0) for i in range(8)],
      mlx([(i // 8, i // 2, 0) for i in range(16)] + [(0, 8), (1, 9)]),
      lambda a, b: 18, (2, 1, 48, 2))
