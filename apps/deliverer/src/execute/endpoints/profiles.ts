import { hash } from 'node:crypto';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import type { Tls } from '@sendwell/core/endpoints/model';
import type { DestinationGuard } from '@sendwell/core/guard';
import { LRUCache } from 'lru-cache';
import type { ConnectionProfile } from '../http/exchange.ts';
import type { OpenEndpoint } from './cache.ts';

/** Says how the connections to an endpoint and to its token URL are made. A profile's name covers all that is in it. */
export class Profiles {
  readonly #portalGuard: DestinationGuard;
  /** A context lives outside the heap, and one with the system's authorities takes about a megabyte. */
  readonly #contexts = new LRUCache<string, SecureContext>({ maxSize: 2000 });
  readonly #digests = new WeakMap<Tls, string>();

  constructor(portalGuard: DestinationGuard) {
    this.#portalGuard = portalGuard;
  }

  forEndpoint({ credentials: { tls, fromPortal } }: OpenEndpoint): ConnectionProfile | undefined {
    return this.#profile(tls, fromPortal.url, false);
  }

  /** A partner with a private authority may get its tokens from a public provider, so there both are trusted. */
  forToken({ url, credentials: { tls, auth, fromPortal } }: OpenEndpoint): ConnectionProfile | undefined {
    const isElsewhere = new URL(auth!.token_url).origin !== new URL(url).origin;
    return this.#profile(tls, fromPortal.token_url, isElsewhere && !!tls?.ca);
  }

  #profile(tls: Tls | undefined, isFromPortal = false, withRoots: boolean): ConnectionProfile | undefined {
    const guard = isFromPortal ? this.#portalGuard : undefined;
    if (!tls) return guard && { name: 'portal', guard };
    if (!this.#digests.has(tls)) this.#digests.set(tls, hash('sha256', JSON.stringify(tls), 'base64url'));
    const name = `${this.#digests.get(tls)} ${withRoots}`;
    let secureContext = this.#contexts.get(name);
    if (!secureContext) {
      secureContext = createSecureContext(withRoots ? { ...tls, ca: [...rootCertificates, tls.ca!] } : tls);
      this.#contexts.set(name, secureContext, { size: withRoots ? 40 : 1 });
    }
    return { name: `${name} ${isFromPortal}`, secureContext, guard };
  }
}
