import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext, rootCertificates } from 'node:tls';
import type { ConnectionProfile } from '@sendwell/core/delivery/exchange';
import type { DestinationGuard } from '@sendwell/core/guard';
import { pemBlocks, type Tls, validityOf } from '@sendwell/core/tls';
import { LRUCache } from 'lru-cache';
import type { OAuth2 } from '../rules/endpoints/model.ts';
import type { OpenEndpoint } from './cache.ts';

type TlsProfile = Pick<ConnectionProfile, 'secureContext' | 'clientCertificate'>;

/** Like Node, it reads the file once, at the start. Node has already warned of one that cannot be read. */
function readExtraAuthorities(path = process.env.NODE_EXTRA_CA_CERTS): string[] {
  try {
    return path ? pemBlocks(readFileSync(path, 'latin1'), 'CERTIFICATE') : [];
  } catch {
    return [];
  }
}

function tlsProfile({ cert, key, ca }: Tls, roots: string[]): TlsProfile {
  // As in curl, an authority is trusted even if it is not a root.
  const trust = ca && { ca: [...roots, ...pemBlocks(ca, 'CERTIFICATE')], allowPartialTrustChain: true };
  return {
    secureContext: createSecureContext({ cert, key, ...trust }),
    clientCertificate: cert ? validityOf(cert) : undefined,
  };
}

/** Says how the connections to an endpoint and to its token URL are made. A profile's name covers all that is in it. */
export class Profiles {
  readonly #portalGuard: DestinationGuard;
  /** A context lives outside the heap, and one with the system's authorities takes about a megabyte. */
  readonly #contexts = new LRUCache<string, TlsProfile>({ maxSize: 2000 });
  readonly #roots = [...rootCertificates, ...readExtraAuthorities()];
  readonly #digests = new WeakMap<Tls, string>();

  constructor(portalGuard: DestinationGuard) {
    this.#portalGuard = portalGuard;
  }

  forEndpoint({ credentials: { tls, fromPortal } }: OpenEndpoint): ConnectionProfile | undefined {
    return this.#profile(tls, fromPortal.url, false);
  }

  /** A partner with a private authority may get its tokens from a public provider, so there both are trusted. */
  forToken({ url, credentials: { tls, auth, fromPortal } }: OpenEndpoint): ConnectionProfile | undefined {
    const isElsewhere = new URL((auth as OAuth2).token_url).origin !== new URL(url).origin;
    return this.#profile(tls, fromPortal.token_url, isElsewhere && !!tls?.ca);
  }

  #profile(tls: Tls | undefined, isFromPortal = false, withRoots: boolean): ConnectionProfile | undefined {
    const guard = isFromPortal ? this.#portalGuard : undefined;
    if (!tls) return guard && { name: 'portal', guard };
    if (!this.#digests.has(tls)) this.#digests.set(tls, hash('sha256', JSON.stringify(tls), 'base64url'));
    const name = `${this.#digests.get(tls)} ${withRoots}`;
    let profile = this.#contexts.get(name);
    if (!profile) {
      profile = tlsProfile(tls, withRoots ? this.#roots : []);
      this.#contexts.set(name, profile, { size: withRoots ? 40 : 1 });
    }
    return { name: `${name} ${isFromPortal}`, ...profile, guard };
  }
}
