import { bearerToken } from '@sendwell/http/auth/bearer';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { changeSecrets, readSecrets } from '@sendwell/store/projects/secrets';
import { promoteNext, signingKeysOf } from '../protocol/signing-keys.ts';
import { unwrapKey, wrapKey } from '../protocol/token.ts';
import type { Route } from './route.ts';

export function keyRoutes(context: ApiContext): Route[] {
  const { db, keyring } = context.store;
  return [
    {
      method: 'GET',
      path: 'keys',
      scope: 'manage',
      handle: async ({ project }) => respond(200, signingKeysOf(await readSecrets(db, keyring, project.id))),
    },
    {
      method: 'GET',
      path: 'token',
      scope: 'send',
      async handle({ project, req }) {
        const given = bearerToken(req)!;
        return respond(200, { token: wrapKey(project.id, unwrapKey(given)?.key ?? given) });
      },
    },
    {
      method: 'POST',
      path: 'keys/rotate',
      scope: 'manage',
      handle: ({ project, idempotency }) =>
        commitOnce(context, idempotency, async (sql) => {
          const secrets = await changeSecrets(sql, keyring, project.id, promoteNext);
          return { response: respond(200, signingKeysOf(secrets)) };
        }),
    },
  ];
}
