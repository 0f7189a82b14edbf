from bench import single
from testbed import services

services.start_model()
rows = single.measure()
print("\n| Work | Ours | Peer | Its figure | Ours / peer |\n|---|---|---|---|---|")
print(*rows, sep="\n")
