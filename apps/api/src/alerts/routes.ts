import { alertSpec } from '@sendwell/core/alerts/alert';
import { alertsInput, alertsObject, deletedAlerts, sentAlert } from '@sendwell/core/alerts/schemas';
import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { rowOf } from '@sendwell/core/delivery/factory';
import { notFound } from '@sendwell/core/errors';
import { guardedUrl } from '@sendwell/core/guard';
import type { Project } from '@sendwell/core/projects/project';
import { type RequestSummary, viewSummary } from '@sendwell/core/requests/objects';
import { iso } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { readDetail, readPage } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { deleteAlertUrl, findAlertSetting, saveAlertUrl } from '@sendwell/store/alerts/setting';
import { readSecrets } from '@sendwell/store/projects/secrets';

const RECENT_ALERTS = 10;

const noAlertUrl = () => notFound('alert URL: set one with PUT /v1/alerts');

function viewAlert(item: ReturnType<typeof viewSummary>, response_excerpt: string | null = null) {
  const { id, metadata, status, response_status, error_message, created_at } = item;
  return { id, type: metadata.type, status, response_status, error_message, response_excerpt, created_at };
}

export function alertRoutes(context: ApiContext): Route[] {
  const { store, prisma, settings, intake } = context;

  async function refusalOf(project: Project, { id, response_status }: RequestSummary) {
    if ((response_status ?? 0) < 300) return null;
    return (await readDetail(context, project, id, 'alert')).attempts.at(-1)?.response_excerpt;
  }

  async function show(project: Project) {
    const [setting, { alert_url }, recent] = await Promise.all([
      findAlertSetting(prisma, project.id),
      readSecrets(store.db, store.keyring, project.id),
      readPage(context, { project }, { kinds: ['alert'], limit: RECENT_ALERTS }),
    ]);
    if (!setting || !alert_url) throw noAlertUrl();
    return respond(200, {
      url: `${new URL(alert_url).origin}/${REDACTED}`,
      updated_at: iso(setting.updated_at),
      recent: await Promise.all(recent.items.map(async (item) => viewAlert(item, await refusalOf(project, item)))),
    });
  }

  return [
    route({
      method: 'get',
      path: '/alerts',
      operationId: 'getAlerts',
      scope: ['read', 'manage'],
      summary: 'Show where alerts go, and the status of the latest ones',
      responses: { 200: alertsObject },
      handle: ({ project }) => show(project),
    }),
    route({
      method: 'put',
      path: '/alerts',
      operationId: 'putAlerts',
      scope: 'manage',
      summary: 'Set the URL that gets alerts. It is stored encrypted',
      body: alertsInput,
      responses: { 200: alertsObject },
      async handle({ project, body }) {
        await saveAlertUrl(store, project.id, guardedUrl(settings.guard, body.url, 'url'));
        return show(project);
      },
    }),
    route({
      method: 'delete',
      path: '/alerts',
      operationId: 'deleteAlerts',
      scope: 'manage',
      summary: 'Remove the alert URL. Alerts that are waiting are not sent',
      responses: { 200: deletedAlerts },
      async handle({ project }) {
        if (!(await deleteAlertUrl(store, project.id))) throw noAlertUrl();
        return respond(200, { deleted: true });
      },
    }),
    route({
      method: 'post',
      path: '/alerts/test',
      operationId: 'testAlerts',
      scope: 'manage',
      summary: 'Send a sample alert',
      idempotent: true,
      responses: { 201: sentAlert },
      async handle({ project, idempotency, provenance }) {
        if (!(await findAlertSetting(prisma, project.id))) throw noAlertUrl();
        const now = store.clock.now();
        // Alerts are free of the plan, so the dedupe key keeps samples from piling up.
        const spec = {
          ...alertSpec(store.alerts, project, { type: 'test', count: 1 }, now),
          dedupe_key: 'test',
          max_attempts: 1,
        };
        const delivery = store.factory.build(project.id, spec, provenance());
        return intake.accept(project.id, {
          deliveries: [delivery],
          idempotency,
          response: ([accepted]) =>
            respond(
              201,
              viewAlert(viewSummary({ ...(accepted!.hit ?? rowOf(delivery)), metadata: { type: 'test' } }, now)),
            ),
        });
      },
    }),
  ];
}
