"""Writing the Lease that claims an attempt (see api/claim.py)."""

from agent_triggers.api import kinds, names
from agent_triggers.api.claim import RESULT, Claim
from agent_triggers.api.kinds import Json
from agent_triggers.api.protocol import Result, encode
from agent_triggers.api.run import TriggerRun
from agent_triggers.kube.api import Kube
from agent_triggers.kube.errors import ConflictError
from agent_triggers.kube.store import Store


def claim_manifest(run: TriggerRun, job: str, spec: Json, annotations: dict[str, str]) -> Json:
    metadata = {
        "name": job,
        "namespace": run.namespace,
        "labels": {names.RUN: names.shorten(run.name)},
        "annotations": {names.RUN: run.name} | annotations,
        # Not the Job: a claim must outlive a Job that is deleted while its pod works.
        "ownerReferences": [run.as_owner()],
    }
    return kinds.LEASE.manifest(metadata, spec=spec)


async def write_result(claims: Store[Claim], claim: Claim, result: Result) -> Claim:
    change = {"metadata": {"annotations": {RESULT: encode(result)}}}
    return await claims.patch(claim, change, if_unchanged=True)


async def forestall(claims: Store[Claim], run: TriggerRun, job: str, result: Result) -> Claim:
    """End an attempt that no pod has claimed. If one claims it first, this fails."""
    return await claims.create_or_fetch(claim_manifest(run, job, {}, {RESULT: encode(result)}))


async def take_errand(kube: Kube, namespace: str, job: str, owner: Json, holder: str) -> bool:
    """An errand's Lease stays as long as what the errand is for, so it can never be run again."""
    name = f"{job}-{names.digest(owner['uid'], length=6)}"
    metadata = {"name": name, "namespace": namespace, "ownerReferences": [owner]}
    lease = kinds.LEASE.manifest(metadata, spec={"holderIdentity": holder})
    try:
        await kube.create(kinds.LEASE, lease)
    except ConflictError:
        taken = await kube.get(kinds.LEASE, namespace, name)
        return bool(taken and taken["spec"] == lease["spec"])
    return True
