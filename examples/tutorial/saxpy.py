import anysm
import torch

ops = anysm.load("saxpy.cu")

x = torch.arange(4.0, device="cuda")
y = torch.ones(4, device="cuda")
ops["saxpy"](y, x, 2.0, 4, threads=4)
print(y.tolist(), "from:", ops["saxpy<float>"].report().origin)
