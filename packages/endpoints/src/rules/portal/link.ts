// A portal link carries its tenant and its expiry, sealed for one project. So any api process can check it, and nothing
// is stored. The token stands in the link's fragment, which browsers send to no server and put in no Referer.
import type { Keyring } from '@sendwell/core/keyring';
import { HOUR } from '@sendwell/core/time';

export const PORTAL_LINK_MS = HOUR;

export interface PortalGrant {
  project_id: string;
  tenant: string;
  expires_at: number;
}

/** No stored data is sealed for this owner, so none can pass for a token. */
const sealOwner = (projectId: string) => `portal ${projectId}`;

export function portalUrl(keyring: Keyring, baseUrl: string, { project_id, ...claims }: PortalGrant): string {
  const sealed = keyring.sealText(JSON.stringify(claims), sealOwner(project_id)).toString('base64url');
  return `${baseUrl}/portal/${project_id}#token=${project_id}.${sealed}`;
}

/** Undefined unless the token is genuine and has not expired. */
export function readPortalToken(keyring: Keyring, token: string, now: number): PortalGrant | undefined {
  const [project_id = '', sealed = ''] = token.split('.');
  try {
    const claims = JSON.parse(keyring.openText(Buffer.from(sealed, 'base64url'), sealOwner(project_id))) as PortalGrant;
    return claims.expires_at > now ? { ...claims, project_id } : undefined;
  } catch {
    return undefined;
  }
}
