import sys

from bench import burst, fleet, single
from testbed import services

PARTS = {"single": single, "burst": burst, "fleet": fleet}

services.start_model()
rows = [row for name in sys.argv[1:] or PARTS for row in PARTS[name].measure()]
print("\n| Work | Ours | Peer | Its figure | Ours / peer |\n|---|---|---|---|---|")
for row in rows:
    print(row)
