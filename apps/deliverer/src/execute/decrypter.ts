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

/** Opens claims. A project's secrets are cached by its revision, which each claim carries, so they are never stale. */
export class Decrypter {
  readonly #store: Store;
  readonly #secrets = new LRUCache<string, { revision: number; secrets: Promise<ProjectSecrets> }>({ max: 10_000 });
  /** A fetch may bring the first claims of hundreds of projects, and a read for each would use up the pool. */
  readonly #reads = new Batcher<string, Buffer | undefined>({
    weigh: () => 1 / PROJECTS_PER_READ,
    flush: (projectIds) => findSealedSecrets(this.#store.db, projectIds),
  });

  constructor(store: Store) {
    this.#store = store;
  }

  /** A claim can be opened only once. */
  async open(claim: Claim): Promise<DecryptedClaim> {
    const secrets = await this.#secretsOf(claim);
    const { keyring } = this.#store;
    const kept = claim.facts?.kept_response;
    const keptResponse = kept ? openResponse(keyring, claim.project_id, Buffer.from(kept, 'base64')) : undefined;
    if (claim.facts?.last_attempt) claim.facts.last_attempt = openAttempt(keyring, claim.facts.last_attempt);
    const payload = openPayload(keyring, claim.project_id, claim.payload);
    // The claim lives until its result is written, and the budget of bytes counts each payload once.
    claim.payload = ALREADY_OPENED;
    return { claim, secrets, keptResponse, payload };
  }

  /** True when it cannot be told, because an incident of a project without an alert URL is dropped later anyway. */
  mayHaveAlertUrl(claim: Claim): Promise<boolean> {
    return this.#secretsOf(claim).then(
      (secrets) => secrets.alert_url !== undefined,
      () => true,
    );
  }

  #secretsOf({ project_id, project_revision }: Claim): Promise<ProjectSecrets> {
    const cached = this.#secrets.get(project_id);
    if (cached && cached.revision >= project_revision) return cached.secrets;
    const secrets = this.#reads.add(project_id).then((sealed) => openSecrets(this.#store.keyring, project_id, sealed));
    this.#secrets.set(project_id, { revision: project_revision, secrets });
    secrets.catch(() => this.#secrets.delete(project_id));
    return secrets;
  }
}
