// A link's token is the id of its row, sealed for its project, so that a copy of the database opens no portal. The token
// stands in the link's fragment, which browsers send to no server and put in no Referer.
import type { Keyring } from '@sendwell/core/keyring';

export const LINK_PREFIX = 'lnk';

/** No stored data is sealed for this owner, so none can pass for a token. */
const sealOwner = (projectId: string) => `portal ${projectId}`;

export function portalUrl(keyring: Keyring, baseUrl: string, projectId: string, linkId: string): string {
  const sealed = keyring.sealText(linkId, sealOwner(projectId)).toString('base64url');
  return `${baseUrl}/portal/${projectId}#token=${projectId}.${sealed}`;
}

/** The link's id, if the token is genuine. */
export function readPortalToken(keyring: Keyring, token: string): string | undefined {
  const [projectId = '', sealed = ''] = token.split('.');
  try {
    return keyring.openText(Buffer.from(sealed, 'base64url'), sealOwner(projectId));
  } catch {
    return undefined;
  }
}
