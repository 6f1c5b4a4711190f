import { rotationInput, signingSecretsObject, usageObject } from '@sendwell/core/projects/schemas';
import { type ProjectSecrets, rotateSecret, viewSecretPair } from '@sendwell/core/signing';
import { iso, utcMonth } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { route, type Route } from '@sendwell/http/route';
import { changeSecrets, readSecrets } from '@sendwell/store/projects/secrets';
import { readUsage } from '@sendwell/store/projects/usage';
import { countSchedules } from '@sendwell/store/schedules/find';

function viewSecrets(secrets: ProjectSecrets, now: number) {
  return { ...viewSecretPair(secrets.webhook, now), assertion: viewSecretPair(secrets.assertion, now) };
}

/** What a project may know of itself. */
export function accountRoutes(context: ApiContext): Route[] {
  const { db, keyring, clock } = context.store;
  return [
    route({
      method: 'get',
      path: '/signing-secrets',
      operationId: 'getSigningSecrets',
      scope: 'manage',
      summary: 'Show the secrets that sign deliveries and job assertions',
      responses: { 200: signingSecretsObject },
      handle: async ({ project }) => respond(200, viewSecrets(await readSecrets(db, keyring, project.id), clock.now())),
    }),
    route({
      method: 'post',
      path: '/signing-secrets/rotate',
      operationId: 'rotateSigningSecret',
      scope: 'manage',
      summary: 'Replace a secret. The old one signs for 24 more hours',
      body: rotationInput,
      idempotent: true,
      responses: { 200: signingSecretsObject },
      handle: ({ project, body, idempotency }) =>
        commitOnce(context, idempotency, async (sql) => {
          const [name, now] = [body.secret ?? 'webhook', clock.now()];
          const secrets = await changeSecrets(sql, keyring, project.id, (old) => ({
            ...old,
            [name]: rotateSecret(old[name], now),
          }));
          return { response: respond(200, viewSecrets(secrets, now)) };
        }),
    }),
    route({
      method: 'get',
      path: '/usage',
      operationId: 'getUsage',
      scope: 'read',
      summary: "Show this month's use against the plan",
      responses: { 200: usageObject },
      async handle({ project }) {
        const now = clock.now();
        const [monthly_requests, schedules] = await Promise.all([
          readUsage(db, project.id, now),
          countSchedules(db, project.id),
        ]);
        return respond(200, {
          project_id: project.id,
          plan: project.plan,
          period_start: iso(utcMonth(now).start),
          resets_at: iso(utcMonth(now).end),
          monthly_requests,
          schedules: { used: schedules, limit: project.plan.max_schedules },
        });
      },
    }),
  ];
}
