import anysm
import torch

saxpy = anysm.load("saxpy.cu")["saxpy<float>"]

x = torch.arange(4.0, device="cuda")
y = torch.ones(4, device="cuda")
saxpy(y, x, 2.0, 4, threads=4)
print(y.tolist(), "from:", saxpy.report().origin)
