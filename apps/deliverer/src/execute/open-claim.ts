import type { Claim } from '@sendwell/core/delivery/claim';
import { openResponse } from '@sendwell/core/delivery/kept-response';
import { openPayload } from '@sendwell/core/delivery/payload';
import type { DecryptedClaim } from '@sendwell/core/delivery/policy';
import type { ProjectSecrets } from '@sendwell/core/signing';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Store } from '@sendwell/store/db/store';
import { openAttempt } from '@sendwell/store/engine/excerpts';
import { findSealedSecrets, openSecrets } from '@sendwell/store/projects/secrets';
import { LRUCache } from 'lru-cache';

const PROJECTS_PER_READ = 500;
/** It is no valid sealed data, so opening a claim twice fails and cannot send an empty body. */
const ALREADY_OPENED = Buffer.of(0);

/** Gives a function that opens a claim, once. Secrets are cached by the revision that each claim carries, so none is stale. */
export function claimOpener({ db, keyring }: Store) {
  // A fetch may bring the first claims of hundreds of projects, and a read for each would use up the pool.
  const reads = new Batcher<string, Buffer | undefined>({
    weigh: () => 1 / PROJECTS_PER_READ,
    flush: (projectIds) => findSealedSecrets(db, projectIds),
  });
  const cache = new LRUCache<string, ProjectSecrets, string>({
    max: 10_000,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _stale, { context: id }) => openSecrets(keyring, id, await reads.add(id)),
  });

  return async (claim: Claim): Promise<DecryptedClaim> => {
    const { project_id, project_revision, facts } = claim;
    const key = `${project_id} ${project_revision}`;
    const secrets = cache.get(key) ?? (await cache.fetch(key, { context: project_id }))!;
    const kept = facts?.kept_response;
    const keptResponse = kept ? openResponse(keyring, project_id, Buffer.from(kept, 'base64')) : undefined;
    if (facts?.last_attempt) facts.last_attempt = openAttempt(keyring, facts.last_attempt);
    const payload = openPayload(keyring, project_id, claim.payload);
    // The claim lives until its result is written, and the budget of bytes counts each payload once.
    claim.payload = ALREADY_OPENED;
    return { claim, secrets, keptResponse, payload };
  };
}
