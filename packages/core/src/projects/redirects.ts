// Whoever chooses where stored content goes can read it there. Every call that lets its caller choose asks here.
import { forbidden } from '../errors.ts';
import { allows, CONTENT_SCOPES, DEFAULT_SCOPES, type Scope } from './scopes.ts';

const RULES = {
  /** The bodies and header values of requests and events. A key with every other scope is the application's own. */
  payloads: {
    isMet: (held: readonly Scope[]) => allows(held, 'payloads') || DEFAULT_SCOPES.every((scope) => allows(held, scope)),
    needs: 'payloads, or all of send, read and manage',
  },
  /** What destinations have answered, which includes the results of a workflow's steps. */
  responses: { isMet: (held: readonly Scope[]) => allows(held, CONTENT_SCOPES), needs: CONTENT_SCOPES.join(' or ') },
};

type Content = keyof typeof RULES;

export const mayRedirect = (held: readonly Scope[], content: Content) => RULES[content].isMet(held);

/** `action` begins the message of the 403, as in "A replay to another URL". */
export function requireMayRedirect(held: readonly Scope[], content: Content, action: string): void {
  if (mayRedirect(held, content)) return;
  throw forbidden(
    `${action} reveals ${content}, so it needs a key with the scope ${RULES[content].needs}. This key has ${held.join(', ')}`,
  );
}
