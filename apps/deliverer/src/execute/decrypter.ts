import type { Claim } from '@sendwell/core/delivery/claim';
import { openPayload } from '@sendwell/core/delivery/payload';
import type { ProjectSecrets } from '@sendwell/core/signing';
import type { Store } from '@sendwell/store/open';
import { readSecrets } from '@sendwell/store/projects/secrets';
import { LRUCache } from 'lru-cache';
import type { DecryptedClaim } from './policies/policy.ts';

/** Opens claims. A project's secrets are cached by its revision, which each claim carries, so they are never stale. */
export class Decrypter {
  readonly #store: Store;
  readonly #secrets = new LRUCache<string, { revision: number; secrets: Promise<ProjectSecrets> }>({ max: 10_000 });

  constructor(store: Store) {
    this.#store = store;
  }

  async open(claim: Claim): Promise<DecryptedClaim> {
    const secrets = await this.#secretsOf(claim);
    return { claim, secrets, payload: openPayload(this.#store.keyring, claim.project_id, claim.payload) };
  }

  #secretsOf({ project_id, project_revision }: Claim): Promise<ProjectSecrets> {
    const cached = this.#secrets.get(project_id);
    if (cached && cached.revision >= project_revision) return cached.secrets;
    const secrets = readSecrets(this.#store.db, this.#store.keyring, project_id);
    this.#secrets.set(project_id, { revision: project_revision, secrets });
    secrets.catch(() => this.#secrets.delete(project_id));
    return secrets;
  }
}
