// Upstash's tokens are base64 of JSON, and the Workflow SDK reads the `UserID` in one to make a webhook's URL.
import { z } from 'zod';

const wrapped = z.object({ UserID: z.string(), Password: z.string() });

/** An API key in the form of such a token. */
export const wrapKey = (projectId: string, key: string) =>
  Buffer.from(JSON.stringify({ UserID: projectId, Password: key })).toString('base64');

/** Undefined if it is not such a token. */
export function unwrapKey(token: string): { projectId: string; key: string } | undefined {
  // This is how base64 begins for `{"`. A plain key is not parsed.
  if (!token.startsWith('eyJ')) return undefined;
  try {
    const { UserID, Password } = wrapped.parse(JSON.parse(Buffer.from(token, 'base64').toString()));
    return { projectId: UserID, key: Password };
  } catch {
    return undefined;
  }
}
