import type { Claim } from '@sendwell/core/delivery/claim';
import { openResponse } from '@sendwell/core/delivery/kept-response';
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
    const { keyring } = this.#store;
    const kept = claim.facts?.kept_response;
    const keptResponse = kept ? openResponse(keyring, claim.project_id, Buffer.from(kept, 'base64')) : undefined;
    return { claim, secrets, keptResponse, payload: openPayload(keyring, claim.project_id, claim.payload) };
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
    const secrets = readSecrets(this.#store.db, this.#store.keyring, project_id);
    this.#secrets.set(project_id, { revision: project_revision, secrets });
    secrets.catch(() => this.#secrets.delete(project_id));
    return secrets;
  }
}
