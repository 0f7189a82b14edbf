"""Take exactly-once's guards out of an operator, to show that the chaos run notices."""

import asyncio
import os

from agent_triggers.api import names
from agent_triggers.gateway import access, run_api
from agent_triggers.kube.leader import Leadership
from agent_triggers.kube.store import Store

slot_name, write_status = names.slot_name, Store.write_status
SALT = os.urandom(4).hex()


# 1. A replica that has once led never stops leading, whoever holds the Lease.
async def never_let_go(self):
    while True:
        await asyncio.sleep(1)
        await self._try_to_hold()


# 3. The cursor is written whether or not the Trigger has changed since it was read.
async def write_regardless(self, item, status):
    return await write_status(self, await self.fetch(item.key) or item, status)


Leadership.leading, Leadership._keep_holding = lambda _: True, never_let_go
# 2. Each replica has its own name for a slot.
names.slot_name = lambda trigger, uid, slot, **skip: slot_name(trigger, uid + SALT, slot, **skip)
Store.write_status = write_regardless
# 4. Every pod of an attempt holds its claim.
run_api.holder_of = access.holder_of = lambda request, caller: "anyone"
